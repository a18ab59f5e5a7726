#pragma once

// Transitions that are a softmax regression on the previous position.

#include "components/transition/markov.hpp"

namespace latdim::components {

/// Recurrent transitions if `chain` is recurrent, and otherwise constant ones.
std::unique_ptr<TransitionModel> create_transitions(MarkovChain chain, const MarkovPrior& prior);

/// The description of the option `transitions`. `position` says what they depend on.
Json describe_transitions_option(const std::string& position);
bool requests_recurrence(const Json& options);

/// Gives `chain` a recurrence on `position_size` coordinates, or none if that is 0. Existing
/// weights are kept, and new ones are 0.
void resize_recurrence(MarkovChain& chain, Index position_size);

}  // namespace latdim::components
