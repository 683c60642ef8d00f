// Model files that have no path: in a stream, a socket or an archive.
#pragma once

#include <functional>
#include <string>

#include "eigenpca/estimator.hpp"

namespace eigenpca {

/// What Estimator::save writes: unlike Estimator::encode, it computes a result that is still due.
std::string file_bytes(const Estimator& estimator, const Estimator::Label& label);

/// The bytes of one model, for Estimator::decode. Whatever follows them is left unread.
/// `read` returns up to `most` further bytes, and none at the end of its input.
std::string read_file_bytes(const std::function<std::string(std::size_t most)>& read);

}  // namespace eigenpca
