// SPDX-License-Identifier: MIT
#include "cli/labels.h"

#include <ctype.h>
#include <errno.h>
#include <npu/text.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/text.h"

#define MAX_LABEL_FILE_BYTES (64U << 20)
#define IMAGENET_CLASSES 1000

struct label_line {
	char *text;
	char *after_index; /* NULL without a leading index */
	size_t index;
};

struct lines {
	struct label_line *items;
	size_t count;
	size_t blank;
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, " \t");
	for (length = strlen(text); length && strchr(" \t", text[length - 1]); length--)
		text[length - 1] = 0;
	return text;
}

/* "3 cat", "3: cat", "3,cat" and "3. cat" have an index; "3", "3.5 inch" and "3d" have none. */
static void find_index(struct label_line *line)
{
	char *end;

	if (!isdigit((unsigned char)line->text[0]))
		return;
	line->index = strtoul(line->text, &end, 10);
	if (end[0] == '.' && end[1] == ' ')
		end++;
	if (*end && strchr(" \t:,;", *end))
		line->after_index = end + strspn(end, " \t:,;");
}

static int split(char *text, struct lines *lines)
{
	size_t most = 1;

	for (const char *c = text; *c; c++)
		most += *c == '\n' || *c == '\r';
	lines->items = calloc(most, sizeof(*lines->items));
	if (!lines->items)
		return -ENOMEM;

	while (*text) {
		struct label_line *line = &lines->items[lines->count++];
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');

		*end = 0;
		line->text = trim(text);
		lines->blank += !line->text[0];
		find_index(line);
		text = next;
	}
	for (; lines->count && !lines->items[lines->count - 1].text[0]; lines->count--)
		lines->blank--;
	return 0;
}

static void drop_blank_lines(struct lines *lines)
{
	size_t kept = 0;

	for (size_t i = 0; i < lines->count; i++)
		if (lines->items[i].text[0])
			lines->items[kept++] = lines->items[i];
	lines->count = kept;
	lines->blank = 0;
}

/* "3-cat", "3) cat" and "cat,3" may have an index too. The label keeps it. */
static bool find_loose_index(struct label_line *line)
{
	char *number = strchr(line->text, 0), *end;

	line->index = strtoul(line->text, &end, 10);
	if (isdigit((unsigned char)line->text[0]) && *end && strchr("-_)=|.", *end) &&
	    !isdigit((unsigned char)end[1])) {
		line->after_index = line->text;
		return true;
	}
	while (number > line->text && isdigit((unsigned char)number[-1]))
		number--;
	if (number == line->text || !*number || !strchr(" \t:,;=", number[-1]))
		return false;
	line->index = strtoul(number, NULL, 10);
	line->after_index = line->text;
	return true;
}

/* They count only if every line has one, and the lines are not all of the same words. */
static bool find_loose_indexes(struct lines *lines)
{
	const char *last = lines->items[lines->count - 1].text;
	bool differ = false;

	for (struct label_line *line = lines->items; line < lines->items + lines->count; line++) {
		struct label_line trial = *line;

		if (!line->text[0])
			continue;
		if (line->after_index || !find_loose_index(&trial))
			return false;
		differ |= !text_same_but_for_digits(line->text, last);
	}
	for (size_t i = 0; differ && i < lines->count; i++)
		find_loose_index(&lines->items[i]);
	return differ;
}

/* How the lines fill the classes. */
struct reading {
	struct lines lines;
	const char **names;
	size_t classes;
	struct npu_diag *diag;
};

/* What the numbers at the start of the lines are like. */
struct numbering {
	bool complete; /* every line has one, and they are not all of the same word */
	size_t lowest;
	bool ascending;
	bool sorted_as_text; /* 1, 10, 2: as a listing of numbered folders is */
};

static struct numbering survey(const struct lines *lines)
{
	struct numbering numbering = { true, SIZE_MAX, true, true };
	const struct label_line *last = NULL;
	bool one_word = lines->count - lines->blank > 1;

	for (const struct label_line *line = lines->items; line < lines->items + lines->count;
	     line++) {
		if (!line->text[0])
			continue;
		if (!line->after_index)
			return (struct numbering){ .complete = false };
		numbering.lowest = MIN(numbering.lowest, line->index);
		if (last) {
			numbering.ascending &= line->index > last->index;
			numbering.sorted_as_text &= line->text[0] >= last->text[0];
			one_word &= !strcmp(line->after_index, last->after_index);
		}
		last = line;
	}
	numbering.complete = !one_word;
	return numbering;
}

/* Indexes fit the classes, once each. Returns the first line that does not, or NULL. */
static const struct label_line *assign_by_number(struct reading *reading, size_t first)
{
	for (size_t i = 0; i < reading->lines.count; i++) {
		const struct label_line *line = &reading->lines.items[i];
		size_t class = line->index - first;

		if (!line->text[0])
			continue;
		if (!line->after_index || class >= reading->classes || reading->names[class]) {
			memset((void *)reading->names, 0, reading->classes * sizeof(char *));
			return line;
		}
		reading->names[class] = line->after_index;
	}
	return NULL;
}

static int assign_by_line(struct reading *reading)
{
	struct lines *lines = &reading->lines;

	if (lines->count != reading->classes)
		drop_blank_lines(lines);
	if (lines->count != reading->classes)
		return npu_diag_fail(reading->diag, -ERANGE,
				     "has %zu labels, but the model has %zu classes", lines->count,
				     reading->classes);
	for (size_t i = 0; i < lines->count; i++)
		reading->names[i] = lines->items[i].text;
	return 0;
}

static int assign_as_told(struct reading *reading, size_t first)
{
	const struct label_line *line = assign_by_number(reading, first);

	if (!line)
		return 0;
	return npu_diag_fail(reading->diag, -ERANGE,
			     "'%s' does not start with a new number from %zu to %zu", line->text,
			     first, first + reading->classes - 1);
}

static int refuse_disorder(const struct reading *reading, size_t first)
{
	return npu_diag_fail(reading->diag, -EINVAL,
			     "its numbers are out of order, as the names of numbered folders "
			     "would be: give --numbered-labels text if the classes follow the "
			     "lines, or from-%zu if they follow the numbers",
			     first);
}

/* Loose indexes are never followed unasked, but they do put the order of the lines in doubt. */
static int assign_despite_loose_indexes(struct reading *reading)
{
	const struct numbering numbering = survey(&reading->lines);
	const size_t first = numbering.lowest == 1;

	if (!numbering.ascending && !assign_by_number(reading, first))
		return refuse_disorder(reading, first);
	return assign_by_line(reading);
}

/* Numbers that do not fit the classes, as in "5 euro" and "10 euro", are part of the labels. */
static int assign_unless_ambiguous(struct reading *reading)
{
	const struct numbering numbering = survey(&reading->lines);
	const bool one_each = reading->lines.count - reading->lines.blank == reading->classes;
	const size_t first = one_each && numbering.lowest == 1;

	if (!numbering.complete || assign_by_number(reading, first))
		return assign_by_line(reading);
	if (numbering.lowest > first)
		return npu_diag_fail(
			reading->diag, -EINVAL,
			"its numbers start at %zu and leave some of the %zu classes out, "
			"so the first class could be 0 or 1: give --numbered-labels "
			"from-0 or from-1",
			numbering.lowest, reading->classes);
	if (one_each && !numbering.ascending && (first || numbering.sorted_as_text))
		return refuse_disorder(reading, first);
	return 0;
}

static bool is_background(const struct label_line *line)
{
	return strcasestr(line->text, "background") || !strcmp(line->text, "dummy") ||
	       !strcmp(line->text, "???");
}

/* Some models have a first class for the background that their labels lack, and others lack it. */
static void match_background(struct reading *reading)
{
	struct lines *lines = &reading->lines;
	const size_t labels = lines->count - lines->blank;
	const struct label_line *first = lines->items;

	while (!first->text[0])
		first++;
	if (labels == reading->classes + 1 && is_background(first)) {
		drop_blank_lines(lines);
		lines->items++;
		lines->count--;
	} else if (labels == IMAGENET_CLASSES && reading->classes == labels + 1 &&
		   !is_background(first)) {
		*reading->names++ = "background";
		reading->classes--;
	}
}

/* Whether a line is all of words that head a table's columns, as "id,class_name" is. */
static bool is_heading(const char *text)
{
	static const char *const words[] = { "label",	  "labels",	"class", "classes",
					     "category",  "categories", "name",	 "names",
					     "classname", "display",	"id",	 "idx",
					     "index",	  "mid" };
	static const char gaps[] = " \t,;:_-#\"";
	bool known = false;

	for (text += strspn(text, gaps); *text; text += strspn(text, gaps)) {
		const size_t length = strcspn(text, gaps);

		known = false;
		for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++)
			known |= strlen(words[i]) == length && !strncasecmp(text, words[i], length);
		if (!known)
			return false;
		text += length;
	}
	return known;
}

static int assign_labels(struct reading *reading, enum label_numbers numbers)
{
	bool loose;

	if (!reading->lines.count)
		return assign_by_line(reading);
	loose = find_loose_indexes(&reading->lines);
	if (numbers == LABEL_NUMBERS_FROM_0 || numbers == LABEL_NUMBERS_FROM_1)
		return assign_as_told(reading, numbers == LABEL_NUMBERS_FROM_1);
	match_background(reading);
	if (numbers == LABEL_NUMBERS_TEXT)
		return assign_by_line(reading);
	return loose ? assign_despite_loose_indexes(reading) : assign_unless_ambiguous(reading);
}

/* A heading is no label, even where it would make up for one that is missing. */
static int assign(struct reading *reading, enum label_numbers numbers)
{
	struct lines *lines = &reading->lines;
	const char *heading = lines->count ? lines->items->text : "";
	int err;

	if (!is_heading(heading) ||
	    (numbers == LABEL_NUMBERS_TEXT && lines->count == reading->classes))
		return assign_labels(reading, numbers);
	lines->items++;
	lines->count--;
	err = assign_labels(reading, numbers);
	return err ? npu_diag_wrap(
			     reading->diag, err,
			     "below its heading '%s', which --numbered-labels text would take for a label",
			     heading)
		   : 0;
}

bool labels_parse_numbers(const char *text, enum label_numbers *numbers)
{
	static const char *const words[] = {
		[LABEL_NUMBERS_FROM_0] = "from-0",
		[LABEL_NUMBERS_FROM_1] = "from-1",
		[LABEL_NUMBERS_TEXT] = "text",
	};

	for (*numbers = LABEL_NUMBERS_FROM_0; *numbers <= LABEL_NUMBERS_TEXT; ++*numbers)
		if (!strcmp(text, words[*numbers]))
			return true;
	return false;
}

int labels_load(struct labels *labels, const struct label_file *file, size_t classes,
		struct npu_diag *diag)
{
	const char *path = file->path;
	struct lines lines = { 0 };
	int err;

	*labels = (struct labels){ 0 };
	err = text_read(path, MAX_LABEL_FILE_BYTES, &labels->text, diag);
	if (err == -EILSEQ)
		return npu_diag_fail(diag, -EINVAL, "%s: not a text file with a label on each line",
				     path);
	if (err)
		return err;

	labels->names = calloc(classes, sizeof(*labels->names));
	if (!labels->names || split(labels->text, &lines))
		return npu_diag_fail(diag, -ENOMEM, "%s: out of memory", path);
	err = assign(&(struct reading){ lines, labels->names, classes, diag }, file->numbers);
	for (size_t i = 0; i < classes; i++)
		labels->has_gaps |= !labels->names[i];
	free(lines.items);
	return err ? npu_diag_wrap(diag, err, "%s", path) : 0;
}

void labels_release(struct labels *labels)
{
	free(labels->text);
	free((void *)labels->names);
	*labels = (struct labels){ 0 };
}

void labels_print(const char *label, size_t index)
{
	if (label) {
		npu_text_print(stdout, label);
		printf(" (%zu)\n", index);
	} else {
		printf("class %zu\n", index);
	}
}
