// libFuzzer's entry for the model reader. Each input is tried as it is, and again as the body of a
// file with a true size and checksum; a model that loads is then used.
#include <cstring>
#include <eigenpca/estimator.hpp>

namespace {

void use(const std::string& bytes) try {
  eigenpca::Estimator::Label label;
  eigenpca::Estimator estimator = eigenpca::Estimator::decode(bytes, label);
  label.options.n_jobs = 1;
  label.options.iterated_power = std::min(label.options.iterated_power, 8);
  const eigenpca::Index d = estimator.n_features();
  std::vector<double> rows(3 * d);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<double>(i * i % 7);
  const eigenpca::DataView x{{rows.data(), eigenpca::Type::float64, 3, d, 8 * d, 8}};
  for (int round = 0; round < 2; ++round) {
    const auto model = estimator.model(label.options);
    std::vector<double> out(3 * d);
    model->transform(x, {out.data(), false, 3, model->n_components, d, 1}, label.options);
    model->measure_rows(eigenpca::RowMeasure::log_likelihood, x, {out.data(), false, 3, 1, 1, 1},
                        label.options);
    const eigenpca::OutputView wide{out.data(), false, 3, d, d, 1};
    model->contributions(eigenpca::RowMeasure::q_residual, x, wide, label.options);
    eigenpca::Options coded = label.options;
    coded.missing_values = 4;
    model->impute(x, wide, coded);
    model->truncate(model->n_components / 2).covariance(true, label.options);
    estimator.encode(label);
    estimator.partial_fit(x, {}, label.options);
  }
} catch (const std::exception&) {
  return;  // A refusal is a right answer; a crash, a hang or a huge allocation is not.
}

template <class T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  use(std::string(data, size));
  if (size < 28) return 0;
  std::string sealed = "EIGENPCA";
  append(sealed, std::uint32_t{data[8] == 1 ? 1U : 2U});
  append(sealed, std::uint64_t{size - 28});
  sealed.append(data + 20, size - 28);
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const unsigned char byte : sealed) hash = (hash ^ byte) * 0x100000001b3U;
  append(sealed, hash);
  use(sealed);
  return 0;
}
