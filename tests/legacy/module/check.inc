#define CHECK(holds) call check(holds, __FILE__, __LINE__)
#define OK(call) CHECK(call == 0)
