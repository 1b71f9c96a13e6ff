farside_test(oshrun_parts_test hosts_test.cpp parts_test.cpp LINK oshrun_parts)
farside_test(oshrun_test hand_over_test.cpp job_scripts_test.cpp launch_test.cpp
             supervision_test.cpp LINK util NEEDS oshrun)
