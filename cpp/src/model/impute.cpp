#include "kernels/algebra.hpp"
#include "model/projection.hpp"
#include "model/rows.hpp"

namespace eigenpca {

using namespace detail;

void Model::impute(const DataView& x, OutputView filled, const Options& options) const {
  const Call call(options);
  const Index d = n_features;
  const TypedFrame<double> as_given(Frame::identity(d));
  const Array ones = Array::Ones(d);
  Array low = array_of(mean_low);
  if (!clipped_mean.empty()) low += array_of(clipped_mean) * array_of(scale);
  low(report.empty_features).setConstant(std::numeric_limits<double>::quiet_NaN());
  for_sources(*this, x, filled, d, options, [&](const Source& source, const OutputView& part) {
    for_model_rows(*this, source, Missing::iterative, [&](const ModelTile& tile) {
      Matrix values(d, tile.rows.size);
      source.read(tile.rows, {0, d}, as_given.affine(), mat(values).t());
      for (Index i = 0; i < tile.rows.size; ++i) {
        const auto z = Array::Map(&tile.z(i, 0), d);
        auto row = values.col(i).array();
        row = row.isNaN().select(array_of(mean) + (low + projection->divisor * z * array_of(scale)),
                                 row);
      }
      store(mat(values).t(), ones.data(), nullptr, part, tile.rows.begin, 0);
    });
  });
}

}  // namespace eigenpca
