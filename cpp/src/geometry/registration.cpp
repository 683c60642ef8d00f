// The pose from any start. Many starts get a short ICP on few points, the best few a longer one on
// more, and the winner the longest.
#include <Eigen/Geometry>
#include <optional>

#include "base/parallel.hpp"
#include "geometry/align.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

using Fit = Icp::Fit;

struct Stage {
  Index source_points;
  int steps;
};
constexpr Stage coarse_stage{160, 12};
constexpr Stage middle_stage{640, 20};
constexpr Stage fine_stage{4096, 30};
constexpr Index coarse_sites = 1024;
constexpr Index fine_sites = 8192;
constexpr std::size_t most_finalists = 6;

/// A point this many times farther from the median than most is no part of the object.
constexpr double stray_distance = 30;
/// Axes whose variances are closer than this may change places when a part is cut away.
constexpr double close_variances = 0.5;
/// Poses are different if they lie this many radii of the source apart.
constexpr double apart = 0.1;
/// An error counts as no match at all from this many times the noise.
constexpr double unmatched = 5;

/// Enough points for every sample, in a random order, without strays.
Cloud pool_of(const Cloud& cloud) {
  Cloud pool = cloud.subset(sample_rows(cloud.size(), 4 * fine_sites));
  const Rows near = rows_within(pool.remoteness(), stray_distance);
  if (static_cast<Index>(near.size()) == pool.size()) return pool;
  return pool.subset(near);
}

double quantile_of(const Array& errors, double share) {
  return Selector().quantile(errors.data(), errors.size(), share);
}

/// Compares fits of the same points by their mean squared error, in which a point that has no
/// match counts the same however far off it is.
class Judge {
 public:
  Judge(const std::vector<Fit>& fits, const Surface& target, double radius) {
    constexpr double deviations_per_median = 1.4826;
    constexpr double finest = 1e-3;  // of the radius: what tells poses apart on flawless data
    for (const Fit& fit : fits)
      noise_ = std::min(noise_, deviations_per_median * quantile_of(fit.errors, 0.5));
    noise_ = std::max({noise_, target.roughness(), finest * radius});
    least_cost_ = std::max(cost_of(target.misfits()), 1.0);
  }

  /// In units of the noise.
  double cost(const Fit& fit) const { return cost_of(fit.errors); }

  void sort(std::vector<Fit>& fits) const {
    std::stable_sort(fits.begin(), fits.end(),
                     [&](const Fit& a, const Fit& b) { return cost(a) < cost(b); });
  }

  /// Costs below the target's own tell how the points were sampled, not what shape they have. Nor
  /// does chance: which points of the source happen to fall where the target has a gap.
  bool is_rival(const Fit& other, const Fit& best) const {
    constexpr double standard_errors = 3;
    constexpr double margin = 0.3;  // of the target's own cost
    const Array terms = (best.errors / noise_).min(unmatched).square();
    const double chance =
        std::sqrt(2 * (terms - terms.mean()).square().mean() / real(terms.size()));
    return cost(other) <=
           std::max(terms.mean() + standard_errors * chance, least_cost_) + margin * least_cost_;
  }

 private:
  double cost_of(const Array& errors) const {
    return (errors / noise_).min(unmatched).square().mean();
  }

  double noise_ = infinity;
  double least_cost_ = 1;
};

std::vector<Fit> refine_all(const Icp& icp, const std::vector<Motion>& starts, Stage stage,
                            double width) {
  std::vector<Fit> fits(starts.size());
  const auto count = static_cast<Index>(starts.size());
  parallel_for(count, threads_for(3e-7 * real(count * stage.source_points * stage.steps)),
               [&](Index i) { fits[i] = icp.refine(starts[i], stage.steps, width); });
  return fits;
}

class Registration {
 public:
  Registration(const IcpSamples& samples, double overlap)
      : overlap_(overlap),
        from_(samples.from),
        to_(samples.to),
        many_(samples.many),
        target_(samples.smooth),
        own_(many_),
        rough_(samples.rough),
        smooth_(samples.smooth),
        coarse_(samples.few, rough_, overlap),
        middle_(samples.some, smooth_, overlap) {}

  /// `copy` is the motion if that is known already.
  Placement run(const std::optional<Motion>& copy) const {
    constexpr double nearly_all = 0.85;
    constexpr double most = 0.7;
    const bool partial = overlap_ < nearly_all;
    std::vector<Fit> fits = finalists(starts(partial));
    // Unless the fit is close all over, the frames may have misled.
    if (!partial && !fits_well(fits[0], nearly_all)) fits = finalists(starts(true));

    // Few points cannot tell close rivals apart.
    const Icp wide(many_, smooth_, overlap_);
    const Icp& referee = fits.size() > 1 ? wide : middle_;
    if (fits.size() > 1) {
      std::vector<Motion> motions(fits.size());
      std::transform(fits.begin(), fits.end(), motions.begin(),
                     [](const Fit& fit) { return fit.motion; });
      fits = sorted(wide, motions, {fine_stage.source_points, 2}, 0);
    }

    const Fit best = Icp(many_, smooth_, overlap_, &own_)
                         .refine(copy.value_or(fits[0].motion), copy ? 1 : fine_stage.steps, 0);
    const Judge judge(fits, smooth_, middle_.radius());
    fits.push_back(referee.refine(best.loosest, 0, 0));
    const auto is_rival = [&](const Fit& other) {
      return are_apart(other.motion, best.motion) && judge.is_rival(other, fits[0]);
    };
    return {copy.value_or(best.motion), many_.size() <= many_.dims || !fits_well(best, most) ||
                                            std::any_of(fits.begin(), fits.end(), is_rival)};
  }

 private:
  /// The fits to the fine sample of the target, the best first.
  std::vector<Fit> sorted(const Icp& icp, const std::vector<Motion>& starts, Stage stage,
                          double width) const {
    std::vector<Fit> fits = refine_all(icp, starts, stage, width);
    Judge(fits, smooth_, icp.radius()).sort(fits);
    return fits;
  }

  bool are_apart(const Motion& a, const Motion& b) const {
    return middle_.distance(a, b) > apart * middle_.radius();
  }

  /// Whether that share of the errors is as small as the roughness of the clouds explains.
  bool fits_well(const Fit& fit, double share) const {
    constexpr double deviations = 3;
    constexpr double tolerance = 0.005;  // of the radius
    const double error = quantile_of(fit.errors, share);
    return error <= std::max(deviations * smooth_.roughness(), tolerance * middle_.radius()) ||
           error <= std::min(deviations * own_.roughness(), 10 * tolerance * middle_.radius());
  }

  /// The turns of the source's frame to try: eighths of a circle about each axis across which the
  /// variances are close, or if `thorough` enough to come near any rotation.
  std::vector<Mat3> turns(bool thorough) const {
    const auto are_close = [&](Index a) {
      return from_.values[a + 1] > close_variances * from_.values[a] ||
             to_.values[a + 1] > close_variances * to_.values[a];
    };
    const auto about = [](Index axis, double eighths) -> Mat3 {
      return Eigen::AngleAxisd(eighths * pi / 4, Vec3::Unit(axis)).matrix();
    };
    std::vector<Mat3> all{Mat3::Identity()};
    if (many_.dims == 2) {
      for (int step = 1; step < 8 && (thorough || are_close(0)); ++step)
        all.push_back(about(2, step / 2.0));
    } else if (thorough || (are_close(0) && are_close(1))) {
      // With the four half turns, these six are the rotations of a cube.
      all.insert(all.end(), {about(0, 2), about(1, 2), about(2, 2), about(0, 2) * about(1, 2),
                             about(1, 2) * about(0, 2)});
      for (Index i = 0; i < 18; ++i) all.emplace_back(all[i / 3] * about(i % 3, 1));
    } else if (are_close(0) || are_close(1)) {
      for (int step = 1; step < 4; ++step) all.push_back(about(are_close(0) ? 2 : 0, step));
    }
    return all;
  }

  std::vector<Motion> starts(bool thorough) const {
    std::vector<Motion> all;
    const Vec3 in_place = (many_.origin - target_.origin) * target_.unit;
    if (in_place.norm() < stray_distance * middle_.radius())
      all.push_back({Mat3::Identity(), in_place});
    for (const Mat3& turn : turns(thorough)) {
      Pose turned = from_;
      turned.axes = turn * from_.axes;
      for (const Motion& motion : frame_motions(turned, to_, many_.dims)) all.push_back(motion);
    }
    return all;
  }

  /// The best few different poses that the starts lead to, the best first.
  std::vector<Fit> finalists(const std::vector<Motion>& starts) const {
    std::vector<Fit> fits = refine_all(coarse_, starts, coarse_stage, coarse_.radius());
    const Judge judge(fits, rough_, coarse_.radius());
    judge.sort(fits);
    std::vector<Motion> chosen;
    for (const Fit& fit : fits) {
      const bool hopeless = judge.cost(fit) > 2 * std::max(judge.cost(fits[0]), 1.0) + 2;
      if (hopeless || chosen.size() == most_finalists) break;
      const auto is_apart = [&](const Motion& other) { return are_apart(fit.motion, other); };
      if (std::all_of(chosen.begin(), chosen.end(), is_apart)) chosen.push_back(fit.motion);
    }
    return sorted(middle_, chosen, middle_stage, unmatched * rough_.roughness());
  }

  double overlap_;
  const Pose& from_;
  const Pose& to_;
  const Cloud& many_;
  const Cloud& target_;
  Surface own_;
  Surface rough_;
  Surface smooth_;
  Icp coarse_;
  Icp middle_;
};

/// If the target is a moved copy of the source, a motion of their frames takes point onto point,
/// which ICP on samples of a solid would not find again.
std::optional<Motion> motion_of_copy(const Cloud& source, const Cloud& target, const Tree& whole) {
  if (source.size() != target.size()) return {};
  constexpr Index probes = 32;
  constexpr double hit = 0.1;  // of the way to the next point
  const Rows rows = sample_rows(source.size(), probes);
  for (const Motion& motion : frame_motions(frame_of(source), frame_of(target), source.dims)) {
    const auto hits = [&](Index i) {
      const Neighbour partner = whole.closest(motion(source.point(i)).data());
      return partner.distance2 <= hit * hit * whole.spacing2(partner.point->at);
    };
    if (std::all_of(rows.begin(), rows.end(), hits)) return motion;
  }
  return {};
}

}  // namespace

IcpSamples sample_for_icp(const Cloud& source, const Cloud& target) {
  Cloud from = pool_of(source);
  Cloud to = pool_of(target);
  // Inside a solid every point has a partner in any pose, so only its skin tells them apart.
  if (is_solid(from) && is_solid(to)) {
    Cloud from_skin = skin_of(from);
    Cloud to_skin = skin_of(to);
    if (from_skin.size() > 0 && to_skin.size() > 0)
      std::tie(from, to) = std::pair(std::move(from_skin), std::move(to_skin));
  }
  return {frame_of(from),
          frame_of(to),
          even_sample(from, coarse_stage.source_points),
          even_sample(from, middle_stage.source_points),
          even_sample(from, fine_stage.source_points),
          even_sample(to, coarse_sites),
          even_sample(to, fine_sites)};
}

Placement place_by_icp(const Cloud& source, const Cloud& target, const Tree& whole,
                       const IcpSamples& samples, double overlap) {
  return Registration(samples, overlap).run(motion_of_copy(source, target, whole));
}

}  // namespace eigenpca::detail::geometry
