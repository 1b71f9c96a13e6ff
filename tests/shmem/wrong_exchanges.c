// Mistakes with the uneven all-to-alls and the splits, for 3 PEs. The first argument picks one.
#define FARSIDE_VENDOR_NAMES

#include <shmemx.h>
#include <stdint.h>
#include <string.h>

static const char* mistake;

static int is(const char* name) { return strcmp(mistake, name) == 0; }

int main(int argc, char** argv) {
  static char variable[24];
  char on_stack[24] = "";
  mistake = argc > 1 ? argv[1] : "";
  shmem_init();
  const int me = shmem_my_pe();
  char* source = shmem_calloc(64, 1);
  char* target = shmem_malloc(24);
  size_t s_offsets[] = {0, 8, 16}, s_sizes[] = {8, 8, 8}, t_offsets[] = {0, 8, 16}, t_sizes[3];
  shmem_team_t team = SHMEM_TEAM_WORLD, x, y, z;

  if (is("color")) shmemx_team_split_color(team, me == 1 ? -5 : 0, 0, &x);
  if (is("ranges")) shmemx_team_split_3d(team, 1, me == 2 ? 1 : 3, 1, &x, &y, &z);
  if (is("triplet")) shmemx_team_create_strided(0, 2, 3, &x);

  if ((is("overwrite") || is("target_len")) && me == 1) s_sizes[0] = 9;
  if ((is("past_block") || is("past_variable") || is("past_team_block")) && me == 2) s_sizes[0] = 9;
  if (is("past_variable")) target = variable;
  if (is("past_team_block")) target = shmemx_team_malloc(team, 24);
  if (is("past_heap")) t_offsets[2] = SIZE_MAX - 3;
  if (is("past_source")) s_sizes[1] = SIZE_MAX;
  if (is("stack")) target = on_stack;
  if (is("in_place")) target = source;
  if (is("invalid")) team = SHMEM_TEAM_INVALID;
  if (is("race_on_target") && me == 1) shmem_char_p(target + 9, 1, 0);
  if (is("race_on_source") && me == 1) shmem_char_p(source + 9, 1, 0);
  if (is("beside_source") && me == 1) shmem_char_p(source + 24, 1, 0);

  if (is("target_len") || (is("kinds") && me == 2)) {
    shmemx_team_alltoallv_packed(target, 24, t_sizes, source, s_offsets, s_sizes, team, NULL);
  } else {
    shmemx_team_alltoallv(target, t_offsets, is("null") ? NULL : t_sizes, source, s_offsets,
                          s_sizes, team, NULL);
  }
  shmem_finalize();
  return 0;
}
