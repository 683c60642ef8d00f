#include "stats/measured.hpp"

namespace eigenpca::detail {
namespace {

/// Merges moments whose gaps hold their own part's mean, as if they held the joint one.
void merge_observed(Measured& total, Measured& other) {
  Moments& a = total.moments;
  Moments& b = other.moments;
  a.scatter.resize(0, 0);
  a.lost.resize(0, 0);
  a.noise = {};
  a.share_units(b);
  for (Index j = 0; j < a.cols(); ++j) {
    const double first = total.census.observed[j];
    const double second = other.census.observed[j];
    if (second == 0) continue;
    const double delta = (b.shift[j] - a.shift[j]) + (b.offset[j] - a.offset[j]);
    a.squares[j] += b.squares[j] + delta * delta * first * (second / (first + second));
    if (second > first) a.shift[j] = b.shift[j];
    a.offset[j] = second > first ? b.offset[j] - delta * (first / (first + second))
                                 : a.offset[j] + delta * (second / (first + second));
    carry(a.shift[j], a.offset[j]);
  }
  a.weight += b.weight;
  a.rows += b.rows;
}

}  // namespace

std::vector<Index> Census::empty_columns() const {
  std::vector<Index> empty;
  for (Index j = 0; j < observed.size() && missing > 0; ++j) {
    if (observed[j] == 0) empty.push_back(j);
  }
  return empty;
}

void Measured::merge(Measured other, Missing missing) {
  if (other.moments.cols() == 0) return;
  if (moments.cols() == 0) {
    *this = std::move(other);
    return;
  }
  const bool has_gaps = census.missing + other.census.missing > 0;
  if (has_gaps && missing == Missing::drop) {
    if (census.leaves_out(other.census)) moments.reweigh(0);
    if (other.census.leaves_out(census)) other.moments.reweigh(0);
  }
  if (has_gaps && missing == Missing::mean) {
    merge_observed(*this, other);
  } else {
    moments.merge(std::move(other.moments));
  }
  if (census.observed.size() > 0) census.observed += other.census.observed;
  census.missing += other.census.missing;
}

void Measured::append(Measured other) {
  if (other.moments.cols() == 0) return;
  if (moments.cols() == 0) {
    *this = std::move(other);
    return;
  }
  moments.append(other.moments);
  detail::append(census.observed, other.census.observed);
  census.missing += other.census.missing;
}

void Measured::reweigh(double factor) {
  moments.reweigh(factor);
  // A column that was once seen is not empty, however long ago that was.
  const Array least = (census.observed > 0).cast<double>() * std::numeric_limits<double>::min();
  census.observed = (census.observed * factor).max(least);
}

}  // namespace eigenpca::detail
