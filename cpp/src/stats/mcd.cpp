// FastMCD: Rousseeuw and Van Driessen, Technometrics 41 (1999).
#include "stats/mcd.hpp"

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "stats/gaussian.hpp"
#include "stats/quantiles.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail {
namespace {

/// The share of normal data that counts as inliers.
constexpr double coverage = 0.975;

constexpr double unbounded = std::numeric_limits<double>::infinity();

struct Candidate {
  const Sample* sample;  ///< What `rows` refers to.
  Rows rows;
  double log_determinant = unbounded;
};
using Candidates = std::vector<Candidate>;

/// One thread's working memory.
class Concentrator {
 public:
  /// Up to `steps` times, moves the candidate to the `size` points of `sample` nearest to its fit.
  /// No step within one sample raises the determinant.
  void run(Candidate& candidate, const Sample& sample, Index size, int steps) {
    gaussian_.fit(*candidate.sample, candidate.rows);
    candidate.sample = &sample;
    double previous = unbounded;
    for (int step = 0; step < steps; ++step) {
      if (sample.size() > 5000) checkpoint();
      gaussian_.distances(sample, squares_);
      take_nearest(size, candidate.rows);
      gaussian_.fit(sample, candidate.rows);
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

/// Concentrates every candidate within `sample`, and keeps the best `keep` that differ.
void advance(Candidates& all, const Sample& sample, Index size, int steps, std::size_t keep) {
  const auto count = static_cast<Index>(all.size());
  const double work = real(count) * real(sample.size() * sample.dims) * std::min(steps, 10);
  const int threads = threads_for(2e-9 * work);
  const Index tasks = std::min<Index>(count, Index{4} * threads);
  parallel_for(tasks, threads, [&](Index task) {
    Concentrator concentrator;
    for_tiles(part_of(count, tasks, task), 8, [&](Range some) {
      for (Index c = some.begin; c < some.end(); ++c) concentrator.run(all[c], sample, size, steps);
    });
  });
  Candidates best;
  for (double passed = -unbounded; best.size() < keep;) {
    Candidate* next = nullptr;
    for (Candidate& candidate : all) {
      const double bound = next != nullptr ? next->log_determinant - 1e-9 : unbounded;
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
Candidates random_starts(const Sample& sample, Index count, Random& random) {
  Candidates starts(count, Candidate{&sample, {}});
  for (Candidate& start : starts) {
    while (static_cast<Index>(start.rows.size()) <= sample.dims) {
      const Index row = random.below(sample.size());
      if (std::count(start.rows.begin(), start.rows.end(), row) == 0) start.rows.push_back(row);
    }
  }
  return starts;
}

Rows find_support(const Sample& sample, Index h) {
  const Index n = sample.size();
  const auto share_of = [&](const Sample& part) { return (part.size() * h + n - 1) / n; };
  const Index part_size = std::max<Index>(300, 10 * sample.dims);
  constexpr int until_settled = 200;
  Random random;
  if (n <= 2 * part_size) {
    // Small samples have many local minima, and their steps are cheap.
    Candidates all =
        random_starts(sample, std::clamp<Index>(20 * n, 100, n <= 150 ? 1500 : 500), random);
    advance(all, sample, h, 3, 50);
    advance(all, sample, h, until_settled, 1);
    return std::move(all[0].rows);
  }
  const Rows pooled = sample_rows(n, 5 * part_size);
  const Sample pool = sample.subset(pooled);
  const Index n_parts = pool.size() / part_size;
  std::vector<Sample> parts(n_parts);
  Candidates all;
  for (Index p = 0; p < n_parts; ++p) {
    const Range range = part_of(pool.size(), n_parts, p);
    parts[p] = sample.subset(Rows(pooled.begin() + range.begin, pooled.begin() + range.end()));
    Candidates starts = random_starts(parts[p], 500 / n_parts, random);
    advance(starts, parts[p], share_of(parts[p]), 3, 10);
    all.insert(all.end(), starts.begin(), starts.end());
  }
  advance(all, pool, share_of(pool), 3, 10);
  // The larger the sample, the less the candidates differ, and the more each step costs.
  if (n > 5000) advance(all, sample, h, 3, 2);
  advance(all, sample, h, until_settled, 1);
  return std::move(all[0].rows);
}

/// What the covariance of the innermost `share` of normal data must be multiplied by.
double consistency(Index dims, double share) {
  return share < 1 ? share / chi2_cdf(real(dims + 2), chi2_quantile(real(dims), share)) : 1;
}

/// In a small sample the support is tighter than `consistency` says, since it is the tightest of
/// many subsets. This was fitted to the 95th percentile of the distances of simulated normal data,
/// for 2 to 8 dimensions and 12 to 200 rows.
double small_sample_factor(Index rows, Index dims, double share) {
  return std::exp(18 * (1 - share) * real(dims) / real(rows));
}

/// The rows that lie in the flat of the support, or none if the support is not flat. Raising the
/// floor of the variances changes the determinant only if it is, and then changes the distance of
/// only those rows that lie off the flat.
Rows rows_in_flat(const Sample& sample, const Rows& support, const Gaussian& tight,
                  const Array& squares) {
  constexpr double slack = 100;  // raises the log determinant by up to 4.6 for each flat direction
  constexpr double rise_when_flat = 3;
  constexpr double floors_off = 5;  // in standard deviations of the floor
  Gaussian loose;
  loose.fit(sample, support, slack);
  if (loose.log_determinant() <= tight.log_determinant() + rise_when_flat) return {};
  Array off;
  loose.distances(sample, off);
  off = squares - off * (1 + 1e-6);
  for (const Index row : support) off[row] = 0;
  return rows_within(off, floors_off * floors_off * real(sample.dims));
}

/// Reweighting is repeated, so that the estimate is that of the very rows that it accepts.
/// `squares` are the distances under the support's fit.
Rows reweight(const Sample& sample, const Rows& support, Array squares) {
  constexpr int most_rounds = 30;
  const Index d = sample.dims;
  const double cutoff = chi2_quantile(real(d), coverage);
  const double share = real(static_cast<Index>(support.size())) / real(sample.size());
  const double widened = cutoff * consistency(d, coverage);
  Gaussian gaussian;
  Rows inliers = support;
  Rows next = rows_within(
      squares, cutoff * consistency(d, share) * small_sample_factor(sample.size(), d, share));
  for (int round = 0; round < most_rounds && next.size() >= support.size(); ++round) {
    checkpoint();
    inliers = std::move(next);
    gaussian.fit(sample, inliers);
    gaussian.distances(sample, squares);
    next = rows_within(squares, widened);
    if (next == inliers) break;
  }
  return inliers;
}

}  // namespace

McdFit fit_mcd(const Sample& sample, Index support_size) {
  begin_stage("searching");
  const Index n = sample.size();
  const Index d = sample.dims;
  McdFit fit;
  fit.support = find_support(sample, std::clamp(support_size, (n + d + 1) / 2, n));
  Gaussian gaussian;
  Array squares;
  gaussian.fit(sample, fit.support);
  gaussian.distances(sample, squares);
  fit.inliers = rows_in_flat(sample, fit.support, gaussian, squares);
  fit.exact_fit = !fit.inliers.empty();
  if (!fit.exact_fit) fit.inliers = reweight(sample, fit.support, std::move(squares));

  gaussian.fit(sample, fit.inliers);
  const double factor = fit.exact_fit ? 1 : consistency(d, coverage);
  fit.location = sample.origin.head(d) + gaussian.mean() / sample.unit;
  fit.covariance = gaussian.covariance() * factor / sample.unit / sample.unit;
  return fit;
}

McdFit fit_mcd(Matrix values, Index support_size) {
  Sample sample = Sample::of(std::move(values));
  sample.centre_robustly();
  return fit_mcd(sample, support_size);
}

}  // namespace eigenpca::detail
