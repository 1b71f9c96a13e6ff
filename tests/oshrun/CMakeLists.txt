farside_test(oshrun_parts_test parts_test.cpp LINK oshrun_parts)
farside_test(oshrun_test launch_test.cpp supervision_test.cpp LINK util NEEDS oshrun)
