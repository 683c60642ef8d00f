// Model files on disk.
#include <cerrno>
#include <memory>

#include "base/os.hpp"
#include "base/paths.hpp"
#include "eigenpca/estimator.hpp"
#include "eigenpca/model_file.hpp"

namespace eigenpca {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string read_file(const fs::path& path) {
  constexpr std::size_t step = 65536;
  const std::unique_ptr<std::FILE, Close> file(detail::os::open_to_read(path));
  if (!file) detail::fail_on(path, errno);
  std::string bytes;
  // Something that is plainly no model file is not read to its end.
  while (std::feof(file.get()) == 0 && (bytes.size() < 8 || bytes.compare(0, 8, "EIGENPCA") == 0)) {
    const std::size_t size = bytes.size();
    bytes.resize(size + step);
    bytes.resize(size + std::fread(&bytes[size], 1, step, file.get()));
    if (std::ferror(file.get()) == 0) continue;
    if (errno != EINTR) detail::fail_on(path, errno);
    std::clearerr(file.get());
  }
  return bytes;
}

}  // namespace

void Estimator::save(const std::string& path, const Label& label) const {
  detail::os::write_file(fs::u8path(path), file_bytes(*this, label));
}

Estimator Estimator::load(const std::string& path, Label& label) {
  return decode(read_file(fs::u8path(path)), label);
}

}  // namespace eigenpca
