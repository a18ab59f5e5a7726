function(latdim_add_criterion name source)
  latdim_add_plugin(criterion_${name} FILE ${name} SOURCES ${source})
  latdim_use_precompiled_header(latdim_header_o1 criterion_${name})
endfunction()

foreach(name aic bic cv edge fia mdl mme signals)
  latdim_add_criterion(${name} ${name}/${name}.cpp)
endforeach()
latdim_add_criterion(mdl-printed mdl/mdl_printed.cpp)
latdim_add_criterion(bai-ng bai_ng/bai_ng.cpp)

latdim_add_plugin(criterion_parallel FILE parallel SOURCES parallel/parallel.cpp
  LIBRARIES Boost::headers Eigen3::Eigen)
latdim_use_precompiled_header(latdim_header_o2 criterion_parallel)
target_include_directories(criterion_parallel PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
