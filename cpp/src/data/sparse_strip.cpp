#include "data/sparse_strip.hpp"

#include <numeric>

#include "base/cost.hpp"
#include "data/sparse_copy.hpp"
#include "kernels/dispatch.hpp"

namespace eigenpca::detail {
namespace {

/// With their indices and their copies as doubles and floats, these take 128 KB.
constexpr Index cached_entries = 8192;

/// A line's own row of a panel takes as much room as about this many entries.
constexpr Index line_entries = 16;

template <class T>
T* room_for(Index count, std::vector<T>& memory) {
  if (static_cast<Index>(memory.size()) < count) memory.resize(count);
  return memory.data();
}

Index size_of(Type type) {
  switch (type) {
    case Type::float64:
    case Type::int64:
    case Type::uint64:
      return 8;
    case Type::float32:
    case Type::int32:
    case Type::uint32:
      return 4;
    case Type::float16:
    case Type::bfloat16:
    case Type::int16:
    case Type::uint16:
      return 2;
    default:
      return 1;
  }
}

/// Copies the chosen items of `Size` bytes side by side.
template <Index Size>
void pack(const void* items, Index stride, const Index* chosen, Index count, char* out) {
  for (Index e = 0; e < count; ++e)
    std::memcpy(out + e * Size, static_cast<const char*>(items) + chosen[e] * stride, Size);
}

/// Whether the kernels can read these values as they lie.
bool is_plain(const DenseView& values, double gap) {
  const Index size = size_of(values.type);
  return (values.type == Type::float32 || values.type == Type::float64) && std::isnan(gap) &&
         values.row_stride == size && !values.swapped && values.mask.data == nullptr &&
         reinterpret_cast<std::uintptr_t>(values.data) % size == 0;
}

/// integers - rounded, for a column of 64-bit integers and their nearest doubles.
void find_remainders(DenseView integers, const double* rounded, double* out) {
  // As a row, each value has a shift of its own.
  std::swap(integers.rows, integers.cols);
  std::swap(integers.row_stride, integers.col_stride);
  integers.mask = {};
  const Frame plain = Frame::identity(integers.cols);
  Affine<double> affine = affine_of(plain);
  affine.shift = rounded;
  kernels().f64.load(integers, std::numeric_limits<double>::quiet_NaN(), affine,
                     {out, 1, integers.cols, integers.cols, true});
}

}  // namespace

DenseView values_in(DenseView values, Range entries) {
  values.data = static_cast<const char*>(values.data) + entries.begin * values.row_stride;
  if (values.mask.data != nullptr)
    values.mask.data =
        static_cast<const char*>(values.mask.data) + entries.begin * values.mask.row_stride;
  values.rows = entries.size;
  values.cols = 1;
  return values;
}

template <class T>
void decode_values(const DenseView& values, double gap, T* out) {
  constexpr T one = 1;
  constexpr T zero = 0;
  tile_kernels<T>().load(values, gap, {&one, &zero, &one, &zero, nullptr},
                         {out, values.rows, 1, values.rows, false});
}

template void decode_values(const DenseView&, double, double*);

void Strip::load(Range lines, Range span) {
  lines_ = lines;
  span_ = span;
  by_rows_ = matrix_.by_rows();
  decoded_ = false;
  has_remainders_ = false;
  room_for(lines.size + 1, starts_)[0] = 0;
  const Index last = lines.size - 1;
  const bool together = by_rows_ ? matrix_.selected_ == nullptr
                                 : matrix_.stored_column(lines.begin + last) ==
                                       matrix_.stored_column(lines.begin) + last;
  if (together && span.size == matrix_.line_length()) return load_whole();
  !by_rows_&& lines.size == 1 ? load_part_of_column() : load_picked();
}

void Strip::for_each(Range lines, Range span, const std::vector<Index>& full,
                     FunctionRef<void()> use) {
  const Index zeros = matrix_.by_rows() ? static_cast<Index>(full.size()) : 0;
  // Long parts of columns are read one at a time, where they lie. Together they would be copied.
  constexpr double least_in_place = 128;
  const double share = real(span.size) / real(matrix_.line_length());
  const bool singly = !matrix_.by_rows() && share < 1 &&
                      share * real(matrix_.entries()) >= least_in_place * real(matrix_.view_.cols);
  for (Range rest = lines; rest.size > 0;) {
    Range some =
        singly ? Range{rest.begin, 1} : matrix_.leading(rest, cached_entries, zeros + line_entries);
    if (!matrix_.by_rows()) {
      const auto next = std::lower_bound(full.begin(), full.end(), some.begin);
      const Index room = cached_entries / span.size;
      if (room < full.end() - next) some.size = std::min(some.size, next[room] + 1 - some.begin);
    }
    if (some.begin > lines.begin) checkpoint(real(some.begin - lines.begin) / real(lines.size));
    load(some, span);
    use();
    rest = {some.end(), rest.size - some.size};
  }
}

void Strip::load_whole() {
  const SparseView& x = matrix_.view_;
  const Index line = by_rows_ ? lines_.begin : matrix_.stored_column(lines_.begin);
  const Index first = index_at(x.outer, line);
  for (Index i = 1; i <= lines_.size; ++i) starts_[i] = index_at(x.outer, line + i) - first;
  point_at(first);
}

void Strip::load_part_of_column() {
  const SparseView& x = matrix_.view_;
  const Index line = matrix_.stored_column(lines_.begin);
  with_indices(x.inner, [&](const auto* inner) {
    const auto* end = inner + index_at(x.outer, line + 1);
    const auto* first = std::lower_bound(inner + index_at(x.outer, line), end, span_.begin);
    starts_[1] = std::lower_bound(first, end, span_.end()) - first;
    point_at(first - inner);
  });
}

void Strip::point_at(Index first) {
  const SparseView& x = matrix_.view_;
  stored_ = values_in(x.values, {first, entries()});
  if (x.inner.wide) {
    const std::int64_t* wide = static_cast<const std::int64_t*>(x.inner.data) + first;
    Values<std::int32_t>::Map(room_for(entries(), own_inner_), entries()) =
        Values<std::int64_t>::Map(wide, entries()).cast<std::int32_t>();
  }
  inner_ =
      x.inner.wide ? own_inner_.data() : static_cast<const std::int32_t*>(x.inner.data) + first;
}

void Strip::load_picked() {
  const SparseView& x = matrix_.view_;
  const std::int32_t* numbers =
      matrix_.renumbered_ != nullptr ? matrix_.renumbered_->data() : nullptr;
  const bool whole = span_.size == matrix_.line_length();
  const Index from = by_rows_ ? matrix_.stored_column(span_.begin) : span_.begin;
  const Index to = by_rows_ ? matrix_.stored_column(span_.end() - 1) : span_.end() - 1;
  Index count = 0;
  with_indices(x.inner, [&](const auto* inner) {
    for (Index i = 0; i < lines_.size; ++i) {
      const Index line = by_rows_ ? lines_.begin + i : matrix_.stored_column(lines_.begin + i);
      const auto* first = inner + index_at(x.outer, line);
      const auto* end = inner + index_at(x.outer, line + 1);
      if (!whole) {
        first = std::lower_bound(first, end, from);
        end = std::upper_bound(first, first + std::min<Index>(end - first, to - from + 1), to);
      }
      Index* picked = room_for(count + (end - first), picked_);
      std::int32_t* places = room_for(count + (end - first), own_inner_);
      for (; first < end; ++first) {
        picked[count] = first - inner;
        places[count] = numbers != nullptr ? numbers[*first] : static_cast<std::int32_t>(*first);
        count += places[count] >= 0 ? 1 : 0;
      }
      starts_[i + 1] = count;
    }
  });
  inner_ = own_inner_.data();
  // So it is when only empty columns are left out of rows.
  const bool consecutive = count > 0 && picked_[count - 1] - picked_[0] == count - 1;
  if (!consecutive) return pack_picked();
  stored_ = values_in(x.values, {picked_[0], count});
}

void Strip::pack_picked() {
  const DenseView& values = matrix_.view_.values;
  const Index size = size_of(values.type);
  const auto pack_values = size == 8   ? pack<8>
                           : size == 4 ? pack<4>
                           : size == 2 ? pack<2>
                                       : pack<1>;
  pack_values(values.data, values.row_stride, picked_.data(), entries(),
              room_for(entries() * size, packed_));
  stored_ = {packed_.data(), values.type,    entries(), 1,  size,
             size,           values.swapped, nullptr,   {}, values.codes};
  if (values.mask.data == nullptr) return;
  pack<1>(values.mask.data, values.mask.row_stride, picked_.data(), entries(),
          room_for(entries(), packed_mask_));
  stored_.mask = {packed_mask_.data(), 1, 1};
}

void Strip::decode() {
  if (decoded_) return;
  decoded_ = true;
  decode_values(stored_, matrix_.gap_, room_for(entries(), values_));
  has_remainders_ = is_long_integer(stored_.type) &&
                    (Array::Map(values_.data(), entries()).abs() >= 2 / epsilon).any();
  if (has_remainders_) find_remainders(stored_, values_.data(), room_for(entries(), remainders_));
}

void Strip::adopt_spares() {
  starts_.swap(spare_starts_);
  own_inner_.swap(spare_inner_);
  values_.swap(spare_values_);
  remainders_.swap(spare_remainders_);
  inner_ = own_inner_.data();
}

void Strip::complete(const Source& source, const std::vector<Index>& full) {
  const bool drops = source.used_rows() < source.rows();
  if (full.empty() && !drops) return;
  const Index full_lines = std::lower_bound(full.begin(), full.end(), lines_.end()) -
                           std::lower_bound(full.begin(), full.end(), lines_.begin);
  const Index zeros =
      by_rows_ ? lines_.size * static_cast<Index>(full.size()) : full_lines * span_.size;
  if (zeros == 0 && !drops) return;
  std::int32_t* places = room_for(entries() + zeros, spare_inner_);
  double* values = room_for(entries() + zeros, spare_values_);
  double* remainders = has_remainders_ ? room_for(entries() + zeros, spare_remainders_) : nullptr;
  room_for(lines_.size + 1, spare_starts_)[0] = 0;
  Index count = 0;
  for (Index line = lines_.begin; line < lines_.end(); ++line) {
    Index e = starts_[line - lines_.begin];
    const Index end = starts_[line - lines_.begin + 1];
    const auto put = [&](Index place, bool stored) {
      places[count] = static_cast<std::int32_t>(place);
      values[count] = stored ? values_[e] : matrix_.background();
      if (remainders != nullptr) remainders[count] = stored ? remainders_[e] : 0;
      e += stored ? 1 : 0;
      count += drops && source.weight(by_rows_ ? line : place) == 0 ? 0 : 1;
    };
    const auto reach = [&](Index place) {
      while (e < end && inner_[e] < place) put(inner_[e], true);
      put(place, e < end && inner_[e] == place);
    };
    if (by_rows_) {
      for (const Index col : full) reach(col);
    } else if (std::binary_search(full.begin(), full.end(), line)) {
      for (Index row = span_.begin; row < span_.end(); ++row) reach(row);
    }
    while (e < end) put(inner_[e], true);
    spare_starts_[line - lines_.begin + 1] = count;
  }
  adopt_spares();
}

template <class T>
EIGENPCA_FLATTEN void Strip::centre(const Affine<T>& affine, const double* base) {
  const Affine<T> f = affine;
  double* values = values_.data();
  const auto replace = [&](auto remainder) {
    for_entries([=](Index, Index col, Index e) {
      const double y = centred(f, col, values[e], remainder(e));
      values[e] = base != nullptr ? y - base[col] : y;
    });
  };
  has_remainders_ ? replace([this](Index e) { return remainders_[e]; })
                  : replace([](Index) { return 0.0; });
  has_remainders_ = false;
}

template void Strip::centre(const Affine<double>&, const double*);

void Strip::rebase() {
  if (span_.begin == 0) return;
  std::int32_t* places = room_for(entries(), spare_inner_);
  Values<std::int32_t>::Map(places, entries()) =
      Values<std::int32_t>::Map(inner_, entries()) - static_cast<std::int32_t>(span_.begin);
  own_inner_.swap(spare_inner_);
  inner_ = own_inner_.data();
}

// A counting sort, which keeps each row's columns in order.
void Strip::transpose() {
  // The counts lie one place late, so that placing the entries turns them into the starts.
  Index* next = room_for(span_.size + 2, spare_starts_) + 1;
  std::fill_n(spare_starts_.begin(), span_.size + 2, 0);
  for (Index e = 0; e < entries(); ++e) ++next[inner_[e] - span_.begin + 1];
  std::partial_sum(next, next + span_.size + 1, next);
  std::int32_t* columns = room_for(entries(), spare_inner_);
  double* values = room_for(entries(), spare_values_);
  visit([&](Index row, Index col, double value) {
    const Index e = next[row - span_.begin]++;
    columns[e] = static_cast<std::int32_t>(col);
    values[e] = value;
  });
  adopt_spares();
  std::swap(lines_, span_);
  by_rows_ = true;
}

template <class T>
Csr Strip::csr() {
  // The kernels convert as they go, which costs less than a pass of its own.
  if (!decoded_ && is_plain(stored_, matrix_.gap_))
    return {starts_.data(), inner_, stored_.data, stored_.type == Type::float32};
  if (!decoded_ && std::is_same_v<T, float>) {
    decode_values(stored_, matrix_.gap_, room_for(entries(), floats_));
    return {starts_.data(), inner_, floats_.data(), true};
  }
  decode();
  return {starts_.data(), inner_, values_.data(), false};
}

template Csr Strip::csr<float>();
template Csr Strip::csr<double>();

int threads_for_totals(const SparseMatrix& matrix) {
  // An entry costs about as much as three dense values. A further set of totals must be cleared and
  // merged, which costs about as much as four entries for each column.
  const int threads = threads_for(read_seconds(3 * real(matrix.entries())));
  return static_cast<int>(std::clamp<Index>(matrix.entries() / (4 * matrix.cols()), 1, threads));
}

template <class T>
void read_sparse(const SparseMatrix& matrix, Range rows, Range cols, const Affine<T>& affine,
                 Mat<T> tile) {
  const auto finish = [&](Index col, double y) {
    return static_cast<T>(y * affine.gain[col] + affine.bias[col]);
  };
  Values<T> zeros(cols.size);
  for (Index j = cols.begin; j < cols.end(); ++j)
    zeros[j - cols.begin] = finish(j, centred(affine, j, matrix.background()));
  if (tile.row_major) {
    for (Index i = 0; i < rows.size; ++i) Values<T>::Map(&tile(i, 0), cols.size) = zeros;
  } else {
    for (Index j = 0; j < cols.size; ++j) Values<T>::Map(&tile(0, j), rows.size) = zeros[j];
  }
  Strip strip(matrix);
  strip.load_block(rows, cols);
  strip.decode();
  strip.centre(affine);
  strip.visit([&](Index row, Index col, double y) {
    tile(row - rows.begin, col - cols.begin) = finish(col, y);
  });
}

template void read_sparse(const SparseMatrix&, Range, Range, const Affine<float>&, Mat<float>);
template void read_sparse(const SparseMatrix&, Range, Range, const Affine<double>&, Mat<double>);

}  // namespace eigenpca::detail
