// FastMCD: Rousseeuw and Van Driessen, Technometrics 41 (1999).
#include "geometry/mcd.hpp"

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "eigenpca/geometry_plain.hpp"
#include "geometry/gaussian.hpp"
#include "geometry/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// The share of normal data that counts as inliers.
constexpr double coverage = 0.975;

struct Candidate {
  const Cloud* cloud;  ///< What `rows` refers to.
  Rows rows;
  double log_determinant = infinity;
};
using Candidates = std::vector<Candidate>;

/// One thread's working memory.
class Concentrator {
 public:
  /// Up to `steps` times, moves the candidate to the `size` points of `cloud` nearest to its fit.
  /// No step within one cloud raises the determinant.
  void run(Candidate& candidate, const Cloud& cloud, Index size, int steps) {
    gaussian_.fit(*candidate.cloud, candidate.rows);
    candidate.cloud = &cloud;
    double previous = infinity;
    for (int step = 0; step < steps; ++step) {
      if (cloud.size() > 5000) checkpoint();
      gaussian_.distances(cloud, squares_);
      take_nearest(size, candidate.rows);
      gaussian_.fit(cloud, candidate.rows);
      candidate.log_determinant = gaussian_.log_determinant();
      if (candidate.log_determinant > previous - 1e-9) break;
      previous = candidate.log_determinant;
    }
  }

 private:
  void take_nearest(Index size, Rows& rows) {
    const Index n = squares_.size();
    // Distances that differ by rounding alone are tied, and then the first rows win.
    const auto [last, next] = selector_.at_rank(squares_.data(), n, size - 1);
    const double high = last * (1 + 1e-9);
    const double low = last * (1 - 1e-9);
    rows.resize(size + 1);
    Index count = 0;
    if (next > high) {
      for (Index i = 0; i < n; ++i) {
        rows[count] = i;
        count += static_cast<Index>(squares_[i] <= last);
      }
    } else {
      Index ties = size - (squares_ < low).count();
      for (Index i = 0; i < n; ++i) {
        if (squares_[i] < low || (squares_[i] <= high && ties-- > 0)) rows[count++] = i;
      }
    }
    rows.resize(size);
  }

  Gaussian gaussian_;
  Selector selector_;
  Array squares_;
};

/// Concentrates every candidate within `cloud`, and keeps the best `keep` that differ.
void advance(Candidates& all, const Cloud& cloud, Index size, int steps, std::size_t keep) {
  const auto count = static_cast<Index>(all.size());
  const double work = real(count) * real(cloud.size() * cloud.dims) * std::min(steps, 10);
  const int threads = threads_for(2e-9 * work);
  const Index tasks = std::min<Index>(count, Index{4} * threads);
  parallel_for(tasks, threads, [&](Index task) {
    Concentrator concentrator;
    for_tiles(part_of(count, tasks, task), 8, [&](Range some) {
      for (Index c = some.begin; c < some.end(); ++c) concentrator.run(all[c], cloud, size, steps);
    });
  });
  Candidates best;
  for (double passed = -infinity; best.size() < keep;) {
    Candidate* next = nullptr;
    for (Candidate& candidate : all) {
      const double bound = next != nullptr ? next->log_determinant - 1e-9 : infinity;
      if (candidate.log_determinant > passed && candidate.log_determinant < bound)
        next = &candidate;
    }
    if (next == nullptr) break;
    passed = next->log_determinant + 1e-9;
    best.push_back(*next);
  }
  all = std::move(best);
}

/// Sets of d + 1 points: the smallest that have a covariance, and so the likeliest to be clean.
Candidates random_starts(const Cloud& cloud, Index count, Random& random) {
  Candidates starts(count, Candidate{&cloud, {}});
  for (Candidate& start : starts) {
    while (static_cast<Index>(start.rows.size()) <= cloud.dims) {
      const Index row = random.below(cloud.size());
      if (std::count(start.rows.begin(), start.rows.end(), row) == 0) start.rows.push_back(row);
    }
  }
  return starts;
}

Rows find_support(const Cloud& cloud) {
  const Index n = cloud.size();
  const Index h = (n + cloud.dims + 1) / 2;
  const auto share_of = [&](const Cloud& part) { return (part.size() * h + n - 1) / n; };
  const Index part_size = std::max<Index>(300, 10 * cloud.dims);
  constexpr int until_settled = 200;
  Random random;
  if (n <= 2 * part_size) {
    // Small samples have many local minima, and their steps are cheap.
    Candidates all =
        random_starts(cloud, std::clamp<Index>(20 * n, 100, n <= 150 ? 1500 : 500), random);
    advance(all, cloud, h, 3, 50);
    advance(all, cloud, h, until_settled, 1);
    return std::move(all[0].rows);
  }
  const Rows pooled = sample_rows(n, 5 * part_size);
  const Cloud pool = cloud.subset(pooled);
  const Index n_parts = pool.size() / part_size;
  std::vector<Cloud> parts(n_parts);
  Candidates all;
  for (Index p = 0; p < n_parts; ++p) {
    const Range range = part_of(pool.size(), n_parts, p);
    parts[p] = cloud.subset(Rows(pooled.begin() + range.begin, pooled.begin() + range.end()));
    Candidates starts = random_starts(parts[p], 500 / n_parts, random);
    advance(starts, parts[p], share_of(parts[p]), 3, 10);
    all.insert(all.end(), starts.begin(), starts.end());
  }
  advance(all, pool, share_of(pool), 3, 10);
  // The larger the sample, the less the candidates differ, and the more each step costs.
  if (n > 5000) advance(all, cloud, h, 3, 2);
  advance(all, cloud, h, until_settled, 1);
  return std::move(all[0].rows);
}

/// What the covariance of the innermost `share` of normal data must be multiplied by.
double consistency(Index dims, double share) {
  return share < 1 ? share / chi2_cdf(dims + 2, chi2_quantile(dims, share)) : 1;
}

}  // namespace

McdFit fit_mcd(const Cloud& cloud) {
  begin_stage("searching");
  const Index d = cloud.dims;
  McdFit fit{find_support(cloud), {}};
  Gaussian gaussian;
  Array squares;
  gaussian.fit(cloud, fit.support);
  gaussian.distances(cloud, squares);

  // Raising the floor of the variances changes the determinant only if the support is flat, and
  // then changes the distance of only those points that lie off its flat.
  const double tight = gaussian.log_determinant();
  gaussian.fit(cloud, fit.support, 100);
  fit.exact_fit = gaussian.log_determinant() > tight + 3;
  if (fit.exact_fit) {
    Array loose;
    gaussian.distances(cloud, loose);
    squares -= loose * (1 + 1e-6);
    for (const Index row : fit.support) squares[row] = 0;
    fit.inliers = rows_within(squares, 25 * real(d));
    return fit;
  }

  // Reweighting is repeated, so that the estimate is that of the very points that it accepts.
  const double cutoff = chi2_quantile(d, coverage);
  const double share = real(static_cast<Index>(fit.support.size())) / real(cloud.size());
  const double widened = cutoff * consistency(d, coverage);
  Rows next = rows_within(squares, cutoff * consistency(d, share));
  fit.inliers = fit.support;
  for (int round = 0; round < 30 && next.size() >= fit.support.size(); ++round) {
    checkpoint();
    fit.inliers = std::move(next);
    gaussian.fit(cloud, fit.inliers);
    gaussian.distances(cloud, squares);
    next = rows_within(squares, widened);
    if (next == fit.inliers) break;
  }
  return fit;
}

}  // namespace eigenpca::detail::geometry

eigenpca::plain::MCD eigenpca::plain::mcd(const DenseView& points, const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  Cloud cloud = read_cloud(points, "points", 2, true);
  cloud.centre();
  const McdFit fit = fit_mcd(cloud);
  Gaussian gaussian;
  gaussian.fit(cloud, fit.inliers);
  const Index d = cloud.dims;
  const double factor = fit.exact_fit ? 1 : consistency(d, coverage);
  MCD out{{}, {d, d, {}}, mask_of(cloud, fit.support), mask_of(cloud, fit.inliers), fit.exact_fit};
  for (Index j = 0; j < d; ++j) {
    out.location.push_back(cloud.origin[j] + gaussian.mean()[j] / cloud.unit);
    for (Index k = 0; k < d; ++k) {
      out.covariance.values.push_back(gaussian.covariance()(j, k) * factor / cloud.unit /
                                      cloud.unit);
    }
  }
  return out;
}
