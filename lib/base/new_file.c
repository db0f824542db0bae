// SPDX-License-Identifier: MIT
/* Writes a file so that a reader sees the old one or the whole of the new. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <npu/diag.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* Of the file's name, so that the temporary one is not too long. */
#define MAX_STEM_BYTES 200

static int cannot_write(struct npu_diag *diag, const char *path)
{
	return npu_diag_errno(diag, "%s: cannot write", path);
}

static int choose_temporary_name(struct npu_new_file *file)
{
	const char *slash = strrchr(file->path, '/');
	const int stem_end = (slash ? (int)(slash - file->path) : 0) + MAX_STEM_BYTES;
	unsigned long long noise;

	if (getrandom(&noise, sizeof(noise), 0) != sizeof(noise))
		return -1;
	if (asprintf(&file->temporary, "%.*s.%016llx.tmp", stem_end, file->path, noise) >= 0)
		return 0;
	file->temporary = NULL;
	errno = ENOMEM;
	return -1;
}

/* A file without a name leaves nothing behind after a kill, but not every file system has them. */
static int open_temporary(struct npu_new_file *file)
{
	char folder[PATH_MAX];
	int fd = -1;

	snprintf(folder, sizeof(folder), "%s", file->path);
	if (!access("/proc/self/fd", X_OK))
		fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (fd >= 0 || choose_temporary_name(file))
		return fd;
	return open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

int npu_new_file_open(struct npu_new_file *file, const char *path, struct npu_diag *diag)
{
	struct stat old;
	int exists = !stat(path, &old);
	int fd = -1, err;

	*file = (struct npu_new_file){ .in_place = exists && !S_ISREG(old.st_mode) };
	/* Through a symbolic link, replace the target. A link that has none is itself replaced. */
	file->path = exists && !file->in_place ? realpath(path, NULL) : strdup(path);
	if (file->path)
		fd = file->in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(file);
	if (fd >= 0) {
		if (exists && !file->in_place)
			fchmod(fd, old.st_mode & 0777);
		file->stream = fdopen(fd, "w");
	}
	if (file->stream)
		return 0;

	err = cannot_write(diag, path);
	if (fd >= 0)
		close(fd);
	npu_new_file_discard(file);
	return err;
}

int npu_new_file_flush(struct npu_new_file *file, struct npu_diag *diag)
{
	if (fflush(file->stream) || ferror(file->stream))
		return cannot_write(diag, file->path);
	if (!file->in_place && fdatasync(fileno(file->stream)))
		return cannot_write(diag, file->path);
	return 0;
}

static int give_name(struct npu_new_file *file)
{
	char self[32];

	if (!file->temporary) {
		snprintf(self, sizeof(self), "/proc/self/fd/%d", fileno(file->stream));
		if (!linkat(AT_FDCWD, self, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW))
			return 0;
		if (errno != EEXIST || choose_temporary_name(file) ||
		    linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
			return -1;
	}
	if (rename(file->temporary, file->path))
		return -1;
	free(file->temporary);
	file->temporary = NULL;
	return 0;
}

int npu_new_file_commit(struct npu_new_file *file, struct npu_diag *diag)
{
	int err = npu_new_file_flush(file, diag);

	if (!err && !file->in_place && give_name(file))
		err = cannot_write(diag, file->path);
	npu_new_file_discard(file);
	return err;
}

void npu_new_file_discard(struct npu_new_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = (struct npu_new_file){ 0 };
}
