farside_test(base_test base_test.cpp LINK farside_base_archive)
