#include "base/memory.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "base/errors.hpp"
#include "base/os.hpp"

namespace eigenpca::detail {
namespace {

class TooLarge : public std::bad_alloc {
 public:
  explicit TooLarge(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // a string that can be copied without throwing
};

}  // namespace

double memory_limit() { return os::memory_limit(); }

void require_memory(double count, const char* purpose) {
  const double bytes = count * sizeof(double);
  const auto gib = [](double size) { return std::round(size / 0x1p30 * 100) / 100; };
  if (bytes <= 0x1p26) return;  // not worth asking the system
  if (const double left = os::memory_left(); bytes > left) {
    throw TooLarge(join("This needs about ", gib(bytes), " GiB of memory, and only ", gib(left),
                        " GiB can be had. It is for ", purpose, "."));
  }
}

void prepare_to_fill(void* data, Index bytes) {
  constexpr Index two_huge_pages = 4 << 20;  // which hold at least one whole
  if (bytes >= two_huge_pages) os::advise_huge_pages(data, bytes);
}

Matrix large_matrix(Index rows, Index cols) {
  Matrix matrix(rows, cols);
  prepare_to_fill(matrix.data(), matrix.size() * Index{sizeof(double)});
  return matrix;
}

void require_square(Index order) {
  require_memory(4 * std::pow(static_cast<double>(order), 2),
                 "a square matrix as large as one side of the data. Call fit with few components "
                 "and svd_solver='auto'");
}

void require_components(Index count, Index cols) {
  require_memory(3 * static_cast<double>(count) * static_cast<double>(cols),
                 "the components. Ask for fewer of them");
}

}  // namespace eigenpca::detail
