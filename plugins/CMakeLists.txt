set(NUMERICS_SOURCES
  numerics/factorisations.cpp
  numerics/filter_basis.cpp
  numerics/fisher_volume.cpp
  numerics/lane_filter.cpp
  numerics/lanes.cpp
  numerics/lyapunov.cpp
  numerics/simd_batches.cpp
  numerics/chunk_boundaries.cpp
  numerics/eigenvalues.cpp
  numerics/products.cpp
  numerics/steady_smoother.cpp
  numerics/symmetric_eigendecomposition.cpp
  numerics/varying_smoother.cpp
  numerics/whiteness.cpp
  numerics/random.cpp
  numerics/special_functions.cpp
  numerics/padded_matrix.cpp
  numerics/hidden_markov.cpp
  numerics/switching_filter.cpp
  numerics/window_smoother.cpp
  numerics/k_means.cpp
  numerics/lagged_moments.cpp
  numerics/lagged_sums.cpp)

# Each call's sources are compiled as one batch. A directory includes only those listed before it.
function(latdim_add_components group directory)
  list(TRANSFORM ARGN PREPEND components/${directory}/ OUTPUT_VARIABLE sources)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set(COMPONENTS_SOURCES ${COMPONENTS_SOURCES} ${sources} PARENT_SCOPE)
endfunction()

latdim_add_components(base base
  covariance.cpp latent_moments.cpp parameter_json.cpp recording.cpp regression.cpp
  regression_coordinates.cpp)
latdim_add_components(plots base plot_builder.cpp)
latdim_add_components(observation observation
  bound_correction.cpp channelwise_model.cpp entrywise_model.cpp observation_data.cpp
  observation_family.cpp observation_model.cpp softplus.cpp)
latdim_add_components(families observation
  autoregressive.cpp bernoulli.cpp gaussian.cpp negative_binomial.cpp poisson.cpp student.cpp)
latdim_add_components(switching transition markov.cpp recurrent.cpp)
latdim_add_components(linear latent/linear
  collapsed_potentials.cpp collapsed_smoother.cpp constraint_options.cpp dynamics.cpp
  dynamics_statistics.cpp dynamics_update.cpp initialization_sample.cpp linear_system.cpp
  parameter_count.cpp resize.cpp subspace.cpp system_json.cpp)
latdim_add_components(analysis latent/linear
  dead_time.cpp diffuse_start.cpp equalizer.cpp exact_realization.cpp front_end.cpp)
latdim_add_components(switching latent/switching
  blended_smoother.cpp hmm_fit.cpp hmm_initializer.cpp position_segmentation.cpp
  switching_regressions.cpp switching_system.cpp)
latdim_add_components(hmm latent/hmm
  gaussian_emissions.cpp hmm_em.cpp hmm_recording.cpp hmm_sampler.cpp hmm_system.cpp
  moment_emissions.cpp state_emissions.cpp)
latdim_add_components(processes latent
  linear/newton_smoother.cpp linear_process.cpp switching_process.cpp)
latdim_add_components(gaussian_process latent
  gaussian_process.cpp gaussian_process/frontal_smoother.cpp gaussian_process/kernel_basis.cpp
  gaussian_process/trial_smoother.cpp gaussian_process/whittle_information.cpp newton_gain.cpp)
latdim_add_components(plant plant
  estimator_choice.cpp least_squares.cpp modal_plant.cpp order_search.cpp output_error.cpp
  plant_data.cpp subspace_plants.cpp)
latdim_add_components(plant_reports plant plant_export.cpp plant_plots.cpp)
latdim_add_components(responses composed modes.cpp plant_order.cpp stabilisation.cpp)
latdim_add_components(composed composed
  canonical_basis.cpp co_smoothing.cpp composed_em.cpp independent_model.cpp inference.cpp
  principal_components.cpp simulation.cpp summaries.cpp)
latdim_add_components(factors composed exact_factors.cpp linear_factors.cpp unequal_noise.cpp)
latdim_add_components(models composed
  fit_conditions.cpp linear_model.cpp linear_plugin.cpp linear_starts.cpp)
latdim_add_components(switching_models composed
  heavy_tails.cpp hmm_starts.cpp switching_fit.cpp switching_plugin.cpp)
latdim_add_components(rotation factors factor_summary.cpp rotation.cpp scree.cpp)

file(GLOB SPECTRAL_SOURCES CONFIGURE_DEPENDS spectral_fa/*.cpp)

# The next two functions add to the instruction set `set`, whose file names end in `suffix`.
function(latdim_add_model_code name type)
  add_library(latdim_${name}_${set} ${type} ${ARGN})
  latdim_use_precompiled_header(latdim_header_${set} latdim_${name}_${set})
endfunction()

# The models share one library, so that a package and a process hold the components only once. Each
# model's plugin forwards to its entry point there.
function(latdim_add_model name)
  string(MAKE_C_IDENTIFIER ${name} identifier)
  set(entry_point latdim_${identifier}_entry)
  latdim_add_model_code(${identifier} OBJECT ${ARGN})
  target_compile_definitions(latdim_${identifier}_${set} PRIVATE LATDIM_ENTRY_POINT=${entry_point})
  target_link_libraries(latdim_models_${set} PRIVATE latdim_${identifier}_${set})

  configure_file(${PROJECT_SOURCE_DIR}/cmake/entry_point.c.in ${identifier}.c @ONLY)
  latdim_add_plugin(${identifier}_${set} FILE ${name}${suffix}
    SOURCES ${CMAKE_CURRENT_BINARY_DIR}/${identifier}.c LIBRARIES latdim_models_${set})
  set_target_properties(${identifier}_${set} PROPERTIES
    INSTALL_RPATH $ORIGIN/.. EXPORT_COMPILE_COMMANDS OFF)
endfunction()

foreach(set IN LISTS LATDIM_INSTRUCTION_SETS)
  # Vectors wider than the baseline's registers never cross a library boundary.
  set(options
    -fopenmp-simd -fno-math-errno -Wno-psabi -fvisibility=hidden -fvisibility-inlines-hidden)
  set(suffix "")
  if(NOT set STREQUAL "baseline")
    list(APPEND options -march=${set} -ffp-contract=fast)
    set(suffix .${set})
  endif()
  latdim_add_precompiled_header(latdim_header_${set}
    HEADERS <Eigen/Core> <random> OPTIONS ${options} LIBRARIES Eigen3::Eigen Boost::headers)
  target_include_directories(latdim_header_${set}_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

  latdim_add_model_code(numerics STATIC ${NUMERICS_SOURCES})
  latdim_add_model_code(components STATIC ${COMPONENTS_SOURCES})
  target_link_libraries(latdim_components_${set} PUBLIC latdim_numerics_${set})
  set_target_properties(latdim_components_${set} PROPERTIES UNITY_BUILD_MODE GROUP)
  latdim_add_model_code(allocentric STATIC
    allocentric/gibbs.cpp allocentric/keypoint_chunks.cpp allocentric/keypoint_em.cpp
    allocentric/keypoint_smoother.cpp allocentric/keypoint_system.cpp allocentric/keypoints.cpp
    allocentric/motion.cpp allocentric/stickiness.cpp allocentric/syllable_plots.cpp)
  target_link_libraries(latdim_allocentric_${set} PUBLIC latdim_components_${set})

  add_library(latdim_models_${set} SHARED)
  target_link_libraries(latdim_models_${set} PRIVATE latdim_allocentric_${set})
  target_link_options(latdim_models_${set} PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/models.map LINKER:--no-undefined)
  set_target_properties(latdim_models_${set} PROPERTIES
    OUTPUT_NAME latdim-models${suffix} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/latdim)
  install(TARGETS latdim_models_${set} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/latdim)

  latdim_add_model(gaussian-lds gaussian_lds/gaussian_lds.cpp)
  latdim_add_model(poisson-lds poisson_lds/poisson_lds.cpp)
  latdim_add_model(slds slds/slds.cpp)
  latdim_add_model(ppca ppca/ppca.cpp)
  latdim_add_model(fa fa/fa.cpp)
  latdim_add_model(spectral-fa ${SPECTRAL_SOURCES})
  latdim_add_model(gpfa gpfa/gpfa.cpp gpfa/inference.cpp gpfa/initializer.cpp gpfa/model.cpp
    gpfa/parameters.cpp gpfa/summary.cpp)
  latdim_add_model(hmm hmm/hmm.cpp hmm/inference.cpp)
  latdim_add_model(allo-dynamics allocentric/allo_dynamics.cpp)
  latdim_add_model(allo-keypoint-slds allocentric/keypoint_fit.cpp allocentric/keypoint_slds.cpp)
endforeach()
