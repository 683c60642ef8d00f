#include "model/noise.hpp"

#include <numeric>

#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca::detail {

void measure_noise(Model& model, const Source& source, Index spare, double floor) {
  // Residuals are dense, so on very sparse data this pass would outweigh the whole fit.
  const double cells = real(source.rows()) * real(source.cols());
  if (source.sparse() != nullptr && cells > 1e8 + 100 * real(source.sparse()->entries())) return;
  const double top = model.singular_values[0] / std::sqrt(model.n_samples - 1);
  if (!std::isfinite(top)) return;
  const double unit = unit_for(top, 0x1p900);
  std::vector<double> sums(thread_limit());
  for_model_rows(model, source, model.missing, [&](const ModelTile& tile) {
    subtract_reconstruction(model, tile.z, tile.y);
    for (Index i = 0; i < tile.rows.size; ++i) {
      const double weight = source.weight(tile.rows.begin + i);
      const auto residual = Array::Map(&tile.z(i, 0), tile.z.cols);
      if (weight > 0) sums[tile.part] += weight * (residual * unit).square().sum();
    }
  });
  const double squares = std::accumulate(sums.begin(), sums.end(), 0.0) * source.heaviest();
  const double deviation =
      std::sqrt(squares / (model.n_samples - 1) / real(spare)) * model.projection->divisor / unit;
  model.noise_deviation =
      std::hypot(deviation > floor * top ? deviation : 0, std::sqrt(model.ridge));
}

}  // namespace eigenpca::detail
