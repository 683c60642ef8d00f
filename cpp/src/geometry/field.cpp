// Local directions, smoothed.
#include "base/parallel.hpp"
#include "geometry/local.hpp"
#include "geometry/scatter.hpp"
#include "stats/select.hpp"

namespace eigenpca::detail::geometry {
namespace {

/// Replaces a direction by the median of its neighbours', coordinate by coordinate, once they are
/// turned to one side. The coordinates are the directions' own principal axes, so that the result
/// turns with the cloud.
class Smoother final : public NeighbourhoodSink {
 public:
  Smoother(const plain::Matrix& raw, plain::Matrix& out) : raw_(raw), out_(out) {}

  void take(const Neighbourhood& near) override {
    if (std::isnan(get(raw_, near.query->row)[0])) return;
    directions_.clear();
    Scatter scatter;
    for (Index i = 0; i < near.size; ++i) {
      const Vec3 direction = get(raw_, near.candidates[near.found[i]]->row);
      if (std::isnan(direction[0])) continue;
      directions_.push_back(direction);
      scatter.add(direction);
    }
    const Mat3 frame = spectrum_of(scatter.products()).axes;
    for (Vec3& direction : directions_) {
      direction = frame * direction;
      direction *= std::copysign(1.0, direction[0]);
    }
    Vec3 median = Vec3::Zero();
    values_.resize(directions_.size());
    for (Index j = 0; j < out_.cols; ++j) {
      for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = directions_[i][j];
      median[j] = selector_.median(values_);
    }
    if (median.isZero(0)) median[0] = 1;
    const Vec3 smooth = positive((frame.transpose() * median).normalized());
    for (Index copy = 0; copy < near.copies; ++copy) put(out_, near.query[copy].row, smooth);
  }

 private:
  const plain::Matrix& raw_;
  plain::Matrix& out_;
  std::vector<Vec3> directions_;
  std::vector<double> values_;
  Selector selector_;
};

}  // namespace
}  // namespace eigenpca::detail::geometry

eigenpca::plain::Matrix eigenpca::plain::direction_field(const DenseView& points, Index k,
                                                         const RunOptions& options) {
  using namespace detail;
  using namespace detail::geometry;
  const Call call(options.n_jobs, &options.progress);
  const Cloud cloud = read_for_search(points, k);
  const Tree tree(cloud);
  const Matrix raw = fit_locally(cloud, tree, {k}, false).directions;
  Matrix smooth = raw;
  for_neighbourhoods(tree, tree, {k}, [&](Search search) {
    Smoother smoother(raw, smooth);
    search(smoother);
  });
  return smooth;
}
