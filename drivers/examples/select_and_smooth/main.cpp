// Chooses the latent dimension of a recording, and writes the chosen model's smoothed states.

#include <iostream>
#include <latdim/read.hpp>
#include <latdim/report.hpp>
#include <latdim/tasks.hpp>
#include <latdim/write.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: select_and_smooth DATA LATENTS.csv\n";
    return 2;
  }
  try {
    latdim::check_writable(argv[2], {argv[1]});
    const latdim::Dataset data = latdim::read_dataset({argv[1]});
    const latdim::Selection selection = latdim::select(data);
    const latdim::Inference posterior = latdim::infer(selection.model.value(), data);
    latdim::write_arrays(argv[2], posterior, {"smoothed_means"});
    std::cout << "dimension " << (selection.selected.at_limit ? "at least " : "") << selection.dim()
              << ", log-likelihood " << posterior.log_likelihood << "\n";
  } catch (const latdim::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
