// SPDX-License-Identifier: MIT
/*
 * A file that exists is known by its inode, which sees through every link and spelling. One that
 * does not is known by the path that it will have, with all links resolved.
 */
#include "cli/guard.h"

#include <npu/file.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40 /* as in Linux */
#define BOARD_PREFIX "sim:"

/* Of two uses that conflict, the message asks to change the later one in this list. */
enum guard_use {
	USE_READ,
	USE_PRINT,
	USE_WRITE,
	USE_REMOVE
};

struct guarded_file {
	char *identity, *path;
	const char *role;
	enum guard_use use;
};

/* Follows a path from a resolved one, in which the root is "". */
static bool resolve(char resolved[static PATH_MAX], const char *path, int *links)
{
	if (path[0] == '/')
		resolved[0] = 0;
	for (size_t length; *path; path += length + (path[length] == '/')) {
		char *end = strchr(resolved, 0), target[PATH_MAX] = "";

		length = strcspn(path, "/");
		if (length == 2 && !strncmp(path, "..", 2) && resolved[0])
			*strrchr(resolved, '/') = 0;
		/* That was "..", "." or nothing. */
		if (length <= 2 && !strncmp(path, "..", length))
			continue;
		if (end - resolved + 1 + length >= PATH_MAX)
			return false;
		sprintf(end, "/%.*s", (int)length, path);
		if (readlink(resolved, target, sizeof(target) - 1) < 0)
			continue;
		*end = 0;
		if (++*links > MAX_LINKS || !resolve(resolved, target, links))
			return false;
	}
	return true;
}

bool guard_resolve(const char *path, char resolved[static PATH_MAX])
{
	int links = 0;

	if (!getcwd(resolved, PATH_MAX) || !strcmp(resolved, "/"))
		resolved[0] = 0;
	return resolve(resolved, path, &links);
}

/* False for what has no content to lose, and for a path that nothing could open. */
static bool identify(const char *path, char identity[static PATH_MAX])
{
	struct stat status;

	if (stat(path, &status)) {
		if (!guard_resolve(path, identity))
			return false;
		/* "new/../old" names an old file as soon as the folder has been made. */
		if (stat(identity, &status))
			return true;
	}
	snprintf(identity, PATH_MAX, "%llx:%llx", (unsigned long long)status.st_dev,
		 (unsigned long long)status.st_ino);
	return S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
}

static int compare_files(const void *a, const void *b)
{
	return strcmp(((const struct guarded_file *)a)->identity,
		      ((const struct guarded_file *)b)->identity);
}

static void free_file(void *file)
{
	free(((struct guarded_file *)file)->identity);
	free(((struct guarded_file *)file)->path);
	free(file);
}

static int check_pair(const struct guarded_file *old, const struct guarded_file *new,
		      struct npu_diag *diag)
{
	const struct guarded_file *victim = old->use <= new->use ? old : new;
	const struct guarded_file *culprit = victim == old ? new : old;
	const char *name = culprit->use == USE_PRINT ? "stdout" : culprit->path;
	const char *advice =
		culprit->use == USE_REMOVE
			? "-o would remove it as an old output, so choose another folder"
			: "choose another name";

	if (old->use == new->use && old->use != USE_WRITE)
		return 0;
	if (victim->use == USE_PRINT || !strcmp(victim->path, name))
		return npu_diag_fail(diag, -EEXIST, "%s is %s: %s", name, victim->role, advice);
	return npu_diag_fail(diag, -EEXIST, "%s is %s (%s): %s", name, victim->role, victim->path,
			     advice);
}

static int add_file(struct guard *guard, const char *path, const char *role, enum guard_use use,
		    struct npu_diag *diag)
{
	struct guarded_file *file, **found = NULL;
	char identity[PATH_MAX];
	int err;

	if (!path || !path[0] || !identify(path, identity))
		return 0;
	file = malloc(sizeof(*file));
	if (!file)
		return npu_diag_no_memory(diag);
	*file = (struct guarded_file){ strdup(identity), strdup(path), role, use };
	if (file->identity && file->path)
		found = tsearch(file, &guard->files, compare_files);
	if (found && *found == file)
		return 0;
	err = found ? check_pair(*found, file, diag) : npu_diag_no_memory(diag);
	free_file(file);
	return err;
}

int guard_read(struct guard *guard, const char *path, const char *role, struct npu_diag *diag)
{
	return add_file(guard, path, role, USE_READ, diag);
}

int guard_write(struct guard *guard, const char *path, const char *role, struct npu_diag *diag)
{
	return add_file(guard, path, role, USE_WRITE, diag);
}

int guard_remove(struct guard *guard, const char *path, struct npu_diag *diag)
{
	return add_file(guard, path, "an old output", USE_REMOVE, diag);
}

int guard_stdout(struct guard *guard, struct npu_diag *diag)
{
	return add_file(guard, "/dev/stdout", "where stdout goes", USE_PRINT, diag);
}

int guard_device(struct guard *guard, const char *name, struct npu_diag *diag)
{
	int err = guard_write(guard, getenv("NPU_SIM_TRACE"), "the file of $NPU_SIM_TRACE", diag);

	if (!name || !name[0])
		name = getenv("NPU_DEVICE");
	if (err || !name || strncmp(name, BOARD_PREFIX, strlen(BOARD_PREFIX)) != 0 ||
	    !strpbrk(name, "/."))
		return err;
	return guard_read(guard, name + strlen(BOARD_PREFIX), "the board's device tree", diag);
}

int guard_program_name(const char *path, struct npu_diag *diag)
{
	char target[PATH_MAX];

	return npu_program_check_path(path, diag)
		       ?: npu_program_check_path(guard_resolve(path, target) ? target : path, diag);
}

void guard_release(struct guard *guard)
{
	tdestroy(guard->files, free_file);
	guard->files = NULL;
}
