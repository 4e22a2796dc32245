/* The file that a command names. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Finds it as execvp() would. Links are resolved, since the loader takes $ORIGIN from the path. */
bool find_command(const char *command, char found[static PATH_MAX]);
