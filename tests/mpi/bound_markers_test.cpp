// MPI_LB and MPI_UB, each of which sets one bound for good.
#include "tests/mpi/suite.hpp"

namespace farside::test {
namespace {

using Bounds = std::pair<MPI_Aint, MPI_Aint>;

MPI_Datatype struct_of(const std::vector<MPI_Datatype>& types,
                       const std::vector<MPI_Aint>& places) {
  const Ints ones(types.size(), 1);
  return committed(ask(MPI_Type_create_struct, static_cast<int>(types.size()), ones.data(),
                       places.data(), types.data()));
}

Bounds bounds_of(MPI_Datatype type) {
  MPI_Aint lower = 0;
  const MPI_Aint extent = ask(MPI_Type_get_extent, type, &lower);
  return {lower, lower + extent};
}

TEST(BoundMarkers, TheOutermostOfAKindOverrulesTheData) {
  const Datatype both = struct_of({MPI_LB, MPI_INT, MPI_UB}, {-3, 0, 6});
  EXPECT_EQ(bounds_of(both), Bounds(-3, 6));
  EXPECT_EQ(ask(MPI_Type_size, both), 4);
  EXPECT_EQ(bounds_of(Datatype(ask(MPI_Type_contiguous, 2, both))), Bounds(-3, 15));
  EXPECT_EQ(bounds_of(Datatype(struct_of({MPI_INT, both, MPI_INT}, {-40, 0, 40}))), Bounds(-3, 6));
  EXPECT_EQ(bounds_of(Datatype(struct_of({both, MPI_UB, MPI_LB}, {0, 2, -5}))), Bounds(-5, 6));
}

TEST(BoundMarkers, OneLeavesTheOtherBoundToTheData) {
  const Datatype upper = struct_of({MPI_INT, MPI_UB}, {4, 9});
  EXPECT_EQ(bounds_of(upper), Bounds(4, 9));
  EXPECT_EQ(bounds_of(Datatype(struct_of({MPI_INT, upper, MPI_INT}, {-8, 0, 40}))), Bounds(-8, 9));
  const Datatype lower = struct_of({MPI_LB, MPI_INT, MPI_CHAR}, {-4, 0, 4});
  EXPECT_EQ(bounds_of(lower), Bounds(-4, 8)) << "it is still padded";
  EXPECT_EQ(bounds_of(Datatype(struct_of({MPI_INT, lower, MPI_INT}, {-8, 0, 40}))), Bounds(-4, 44));
}

TEST(BoundMarkers, HoldInAnotherRepresentation) {
  MPI_File file = ask(MPI_File_open, MPI_COMM_SELF, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  EXPECT_EQ(ask(MPI_File_get_type_extent, file, Datatype(struct_of({MPI_LONG, MPI_UB}, {0, 24}))),
            24);
  EXPECT_EQ(ask(MPI_File_get_type_extent, file, Datatype(struct_of({MPI_LB, MPI_LONG}, {0, 8}))),
            12);
  MPI_File_close(&file);
}

TEST(TypeNames, AreTheStandardsFirstOnes) {
  for (const auto& [type, expected] :
       {std::pair{MPI_LB, "MPI_LB"}, {MPI_UB, "MPI_UB"}, {MPI_C_FLOAT_COMPLEX, "MPI_C_COMPLEX"}}) {
    char name[MPI_MAX_OBJECT_NAME];
    ask(MPI_Type_get_name, type, name);
    EXPECT_STREQ(name, expected);
  }
}

}  // namespace
}  // namespace farside::test
