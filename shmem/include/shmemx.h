/* Farside's extensions to OpenSHMEM. There are none, but the specification requires the header. */
#ifndef FARSIDE_SHMEMX_H
#define FARSIDE_SHMEMX_H

#include "shmem.h"

#endif
