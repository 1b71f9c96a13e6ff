// The meaning of error codes: the standard's classes, and those that the program adds.
#pragma once

#include "mpi_compat/core/arguments.hpp"

namespace farside::mpi {

int class_of_error(int code);
/// Empty for a code that has no string.
std::string meaning_of_error(int code);
/// For `copy_error_string` on this thread, until its next error.
void remember_error(int code, int code_in_status, const char* routine, const char* message);
void copy_error_string(int code, char* string, Named<int*> length);

int add_error_class();
int add_error_code(int error_class);
void add_error_string(int code, std::string_view string);
void remove_error(int code, bool is_class);
void remove_error_string(int code);
/// The value of MPI_LASTUSEDCODE.
int* last_used_error_code();

}  // namespace farside::mpi
