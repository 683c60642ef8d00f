// Model files on disk.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <random>

#include "base/errors.hpp"
#include "eigenpca/estimator.hpp"

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

/// An open file. Failures throw, and name the path that the caller gave.
class File {
 public:
  File(const std::string& name, int flags, const std::string& shown)
      : shown_(shown), descriptor_(::open(name.c_str(), flags | O_CLOEXEC, 0666)) {
    check(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

  /// The result of a system call, or 0 if a signal interrupted it.
  std::size_t check(ssize_t result) const {
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno == EINTR && descriptor_ >= 0) return 0;
    throw fs::filesystem_error("eigenpca", shown_, std::error_code(errno, std::generic_category()));
  }

 private:
  const std::string& shown_;
  int descriptor_;
};

/// The new bytes reach the disk under another name first, so the old file survives any failure.
void replace_file(const std::string& path, std::string_view bytes) {
  const fs::path target = fs::weakly_canonical(path);  // a link keeps pointing at the new file
  const std::string temporary =
      target.parent_path() / detail::join(".eigenpca-", std::hex, std::random_device()(), ".tmp");
  const File file(temporary, O_WRONLY | O_CREAT | O_EXCL, path);
  try {
    struct stat old{};
    if (::stat(target.c_str(), &old) == 0)
      file.check(::fchmod(file.descriptor(), old.st_mode & 0777U));
    while (!bytes.empty())
      bytes.remove_prefix(file.check(::write(file.descriptor(), bytes.data(), bytes.size())));
    file.check(::fsync(file.descriptor()));
    file.check(::rename(temporary.c_str(), target.c_str()));
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

std::string read_file(const std::string& path) {
  const File file(path, O_RDONLY, path);
  std::string bytes;
  std::array<char, 1 << 16> buffer{};
  // Something that is plainly no model file is not read to its end.
  while (bytes.size() < 8 || bytes.compare(0, 8, "EIGENPCA") == 0) {
    const ssize_t count = ::read(file.descriptor(), buffer.data(), buffer.size());
    if (count == 0) break;
    bytes.append(buffer.data(), file.check(count));
  }
  return bytes;
}

}  // namespace

void Estimator::save(const std::string& path, const Label& label) const {
  try {
    model(label.options);
  } catch (const std::invalid_argument&) {
    // A stream with too few rows for a result is still worth keeping.
    if (n_features() == 0) throw;
  }
  replace_file(path, encode(label));
}

Estimator Estimator::load(const std::string& path, Label& label) {
  return decode(read_file(path), label);
}

}  // namespace eigenpca
