#include <matio.h>

#include <array>
#include <cstring>

#include "framework/io/hdf5_writer.hpp"
#include "framework/io/support.hpp"

namespace latdim::testing {
namespace {

/// `values` are in MATLAB's order, column by column.
matvar_t* create_matrix(const char* name, std::vector<std::size_t> shape, Numbers values) {
  return Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, static_cast<int>(shape.size()),
                       shape.data(), values.data(), 0);
}

matvar_t* create_chars(std::string text) {
  std::array<std::size_t, 2> shape = {1, text.size()};
  return Mat_VarCreate(nullptr, MAT_C_CHAR, MAT_T_UINT8, 2, shape.data(), text.data(), 0);
}

matvar_t* create_cells(const char* name, std::vector<matvar_t*> members) {
  std::array<std::size_t, 2> shape = {1, members.size()};
  return Mat_VarCreate(name, MAT_C_CELL, MAT_T_CELL, 2, shape.data(),
                       static_cast<void*>(members.data()), 0);
}

/// `members` has every field of each element in turn.
matvar_t* create_structs(const char* name, std::vector<const char*> fields,
                         const std::vector<matvar_t*>& members) {
  std::array<std::size_t, 2> shape = {1, members.size() / fields.size()};
  matvar_t* array = Mat_VarCreateStruct(name, 2, shape.data(), fields.data(), fields.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    Mat_VarSetStructFieldByIndex(array, i % fields.size(), i / fields.size(), members[i]);
  }
  return array;
}

struct MatFormat {
  mat_ft version;
  matio_compression compression;
};

class Matlab : public FileTest, public ::testing::WithParamInterface<MatFormat> {
 protected:
  std::string save_mat(const std::vector<matvar_t*>& variables) {
    mat_t* file = Mat_CreateVer(get_path("data.mat").c_str(), nullptr, GetParam().version);
    for (matvar_t* variable : variables) {
      Mat_VarWrite(file, variable, GetParam().compression);
      Mat_VarFree(variable);
    }
    Mat_Close(file);
    return get_path("data.mat");
  }
};

INSTANTIATE_TEST_SUITE_P(Versions, Matlab,
                         ::testing::Values(MatFormat{MAT_FT_MAT5, MAT_COMPRESSION_NONE},
                                           MatFormat{MAT_FT_MAT5, MAT_COMPRESSION_ZLIB},
                                           MatFormat{MAT_FT_MAT73, MAT_COMPRESSION_ZLIB}));

TEST_P(Matlab, AMatrixKeepsItsRowsAndColumns) {
  const std::string file =
      save_mat({create_structs("s", {"y"}, {create_matrix(nullptr, {3, 2}, {1, 5, 2, 7, 3, 4})})});
  EXPECT_THAT(get_values(load_files({file})), ValuesAre({1, 7, 5, 3, 2, 4}));
  EXPECT_THAT(get_load_error({save_mat({create_matrix("y", {2, 20}, generate_signal(40))})}),
              HasSubstr("--transpose"));
}

TEST_P(Matlab, SeveralRecordingsAreListedWithTheirShapes) {
  const std::string file = save_mat({create_matrix("a", {20, 2}, generate_signal(40)),
                                     create_matrix("b", {15, 3}, generate_signal(45)),
                                     create_matrix("rate", {1, 1}, {30})});
  EXPECT_THAT(get_load_error({file}), HasSubstr("a (20 x 2), b (15 x 3). Choose one with --var"));
  EXPECT_EQ(load_files({file}, [](auto& o) { o.variable = "b"; }).channels(), 3);
}

TEST_P(Matlab, AmbiguousAxesAreRejected) {
  const std::string file = save_mat({create_matrix("x", {2, 3, 4}, generate_signal(24))});
  EXPECT_THAT(get_load_error({file}), HasSubstr("--axes"));
  const Dataset data = load_files({file}, [](auto& o) { o.axes = "channels,time,trials"; });
  EXPECT_THAT(get_values(data), ValuesAre(generate_signal(24)));
  EXPECT_EQ(data.trials(), 4);
}

TEST_P(Matlab, CellsAreTrialsAndTheAxisThatVariesIsTime) {
  const std::string file =
      save_mat({create_cells("x", {create_matrix(nullptr, {3, 2}, {1, 5, 2, 7, 3, 4}),
                                   create_matrix(nullptr, {0, 0}, {}),
                                   create_matrix(nullptr, {3, 1}, {9, 0, 8})}),
                create_matrix("y", {1, 3}, {4, 5, 6})});
  const Dataset data = load_files({file}, [](auto& o) { o.label_column = "y"; });
  EXPECT_THAT(get_values(data), ValuesAre({1, 5, 2, 7, 3, 4, 9, 0, 8}));
  EXPECT_THAT(data.trial_offsets, ElementsAre(0, 2, 3));
  EXPECT_THAT(data.trial_labels, ElementsAre("4", "6"));
  EXPECT_THAT(data, HasNote("1 empty trial"));
}

TEST_P(Matlab, CellsOfSpikeTimesAreNotReadAsSignals) {
  const std::string file =
      save_mat({create_cells("x", {create_matrix(nullptr, {1, 3}, {0.1, 0.5, 2}),
                                   create_matrix(nullptr, {1, 2}, {1, 3})})});
  EXPECT_THAT(get_load_error({file}), HasSubstr("spike times"));
}

TEST_P(Matlab, AStructArrayIsUnitsByTimeWithConditions) {
  const std::string file =
      save_mat({create_structs("D", {"data", "condition", "colour"},
                               {create_matrix(nullptr, {3, 2}, {0, 1, 0, 2, 0, 0}),
                                create_chars("left"), create_matrix(nullptr, {1, 3}, {0, 0, 1}),
                                create_matrix(nullptr, {3, 2}, {1, 0, 0, 0, 3, 1}),
                                create_chars("up"), create_matrix(nullptr, {1, 3}, {1, 0, 0})})});
  const Dataset data = load_files({file});
  EXPECT_THAT(get_values(data), ValuesAre({0, 1, 0, 2, 0, 0, 1, 0, 0, 0, 3, 1}));
  EXPECT_EQ(data.channels(), 3);
  EXPECT_EQ(data.kind, "counts");
  EXPECT_THAT(data.trial_labels, ElementsAre("left", "up"));
  EXPECT_THAT(get_values(load_files({file}, [](auto& o) { o.where = {"condition=up"}; })),
              ValuesAre({1, 0, 0, 0, 3, 1}));
}

TEST_P(Matlab, ASparseMatrixIsFilledWithZeros) {
  std::array<mat_uint32_t, 3> rows = {0, 2, 1};
  std::array<mat_uint32_t, 3> starts = {0, 2, 3};
  Numbers values = {4, 5, 6};
  mat_sparse_t sparse{3, rows.data(), 3, starts.data(), 3, 3, values.data()};
  std::array<std::size_t, 2> shape = {3, 2};
  const std::string file =
      save_mat({Mat_VarCreate("x", MAT_C_SPARSE, MAT_T_DOUBLE, 2, shape.data(), &sparse, 0)});
  EXPECT_THAT(get_values(load_files({file})), ValuesAre({4, 0, 0, 6, 5, 0}));
}

TEST_P(Matlab, TruncatedFileIsRejected) {
  const std::string bytes =
      read_file_bytes(save_mat({create_matrix("x", {500, 2}, generate_signal(1000))}));
  for (const std::size_t size : {std::size_t{100}, bytes.size() / 2, bytes.size() - 1}) {
    EXPECT_THAT(get_read_error(bytes.substr(0, size)), HasSubstr("truncated")) << size;
  }
}

TEST_P(Matlab, CorruptHeaderOrChecksumIsDetected) {
  std::string bytes =
      read_file_bytes(save_mat({create_matrix("x", {5000, 2}, generate_signal(10000))}));
  if (GetParam().compression == MAT_COMPRESSION_NONE) {
    const std::uint32_t rows = 400'000'000;
    std::memcpy(&bytes[160], &rows, sizeof(rows));
  } else {
    bytes[bytes.size() / 2] ^= 0x10;
  }
  EXPECT_THAT(get_read_error(bytes), HasSubstr("corrupt"));
}

using Hdf5 = FileTest;

TEST_F(Hdf5, ReadsAMatFileThatPythonWrote) {
  {
    Hdf5Writer file(get_path("data.mat"), true);
    file.write_numbers("x", {2, 3}, {1, 5, 2, 7, 3, 4});
    file.set_matlab_class("x", "double");
  }
  EXPECT_THAT(get_values(load_files({get_path("data.mat")})), ValuesAre({1, 7, 5, 3, 2, 4}));
}

TEST_F(Hdf5, DataSetsAreSelectedByPath) {
  {
    Hdf5Writer file(get_path("data.h5"));
    file.write_numbers("run/counts", {3, 2}, {1, 5, 2, 7, 3, 4}, H5T_STD_I16BE);
    file.write_numbers("never_written", {100'000'000, 5}, {});
    file.write_numbers("huge", {100'000'000, 500}, {});
  }
  const auto select_variable = [](const char* name) {
    return [name](ReadOptions& o) { o.variable = name; };
  };
  EXPECT_THAT(get_values(load_files({get_path("data.h5")}, select_variable("/run/counts"))),
              ValuesAre({1, 5, 2, 7, 3, 4}));
  EXPECT_THAT(get_load_error({get_path("data.h5")}, select_variable("never_written")),
              HasSubstr("not all of it was written"));
  EXPECT_THAT(get_load_error({get_path("data.h5")}, select_variable("huge")), HasSubstr("limit"));
}

TEST_F(Hdf5, PandasFileIsIdentified) {
  Hdf5Writer(get_path("data.h5")).write_numbers("df_with_missing/block0_values", {2, 1}, {1, 2});
  EXPECT_THAT(get_load_error({get_path("data.h5")}), HasSubstr("pandas.read_hdf"));
}

}  // namespace
}  // namespace latdim::testing
