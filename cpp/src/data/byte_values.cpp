#include "data/byte_values.hpp"

#include "base/cost.hpp"
#include "data/tiles.hpp"

namespace eigenpca::detail {
namespace {

/// The low byte of x + 2^52 is the nearest whole number to x, modulo 256. Written with bits, the
/// loop is vectorised.
bool are_bytes(const double* values, Index count) {
  constexpr double offset = 0x1p52;
  std::uint64_t differences = 0;
  for (Index i = 0; i < count; ++i) {
    const double byte = from_bits(bits_of(offset) | (bits_of(values[i] + offset) & 0xffU)) - offset;
    differences |= bits_of(byte - values[i]);
  }
  return differences == 0;
}

bool are_bytes(const Source& source, Range rows) {
  bool all = true;
  for_raw_tiles(source, rows, [&](Range, Mat<double> tile) {
    const Mat<double> lines = tile.row_major ? tile : tile.t();
    for (Index i = 0; i < lines.rows && all; ++i) all = are_bytes(&lines(i, 0), lines.cols);
  });
  return all;
}

}  // namespace

bool has_byte_values(const Source& source) {
  if (!are_bytes(source, {0, 1})) return false;
  constexpr Index rows_at_once = 1024;
  std::atomic<bool> all{true};
  const int threads = threads_for(read_seconds(real(source.rows()) * real(source.cols())));
  for_parts(source.rows(), threads, [&](Index, Range part) {
    for_tiles(part, rows_at_once, [&](Range rows) {
      if (all && !are_bytes(source, rows)) all = false;
    });
  });
  return all;
}

}  // namespace eigenpca::detail
