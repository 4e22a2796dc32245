#include "util/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool find_command(const char *command, char found[static PATH_MAX])
{
	const char *folders = getenv("PATH");

	if (strchr(command, '/'))
		return realpath(command, found);
	for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");
		char path[PATH_MAX];
		struct stat file;

		snprintf(path, sizeof(path), "%.*s%s%s", length, at, length ? "/" : "", command);
		if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0)
			return realpath(path, found);
		at += length;
		if (!*at)
			return false;
	}
}
