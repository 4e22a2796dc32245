#include "export/recast.h"

#include <ctype.h>

#include "ctf/tsdl.h"
#include "util/cleanup.h"
#include "util/names.h"

/* A structure or a variant whose members are being recast. */
struct frame {
	struct ctf_field *draft;
	const char *name; /* of the member in hand, as it will be declared */
	struct frame *outer;
	enum ctf_scope scope;
};

struct path {
	const char *names[2 * CTF_MAX_DEPTH + 2];
	uint32_t count;
};

char *recast_identifier(struct pool *pool, const char *name)
{
	char *copy = pool_take(pool, strlen(name) + 2, 1);

	if (!copy)
		return NULL;
	*copy++ = '_';
	for (size_t i = 0; name[i]; i++)
		copy[i] = (char)(isascii(name[i]) && isalnum(name[i]) ? name[i] : '_');
	return copy;
}

static bool has_member(const struct ctf_field *field, const char *name)
{
	for (uint32_t i = 0; field && i < field->member_count; i++) {
		if (strcmp(field->members[i].name, name) == 0)
			return true;
	}
	return false;
}

static const char *shown(const struct recasting *recasting, const char *declared)
{
	return declared + (recasting->to == CTF_FORMAT_1 && *declared == '_');
}

/*
 * TSDL's readers drop a first underscore, but babeltrace2 refuses one that makes an earlier
 * member's name. A member that is added for a field in `user` also gives way to those that will
 * follow it, and to the options that would hide it from there.
 */
static bool clashes(const struct recasting *recasting, const struct ctf_field *parent,
		    const char *declared, const struct frame *user)
{
	const char *name = shown(recasting, declared);

	for (uint32_t i = 0; i < parent->member_count; i++) {
		const char *earlier = shown(recasting, parent->members[i].name);

		if (strcmp(earlier, name) == 0 || strcmp(earlier, declared) == 0)
			return true;
	}
	for (; user; user = user->draft == parent ? NULL : user->outer) {
		if (has_member(user->draft->source, name) ||
		    has_member(user->draft->source, shown(recasting, name)))
			return true;
	}
	return false;
}

/* In TSDL a name gains an underscore, unless that would be the trouble itself. */
static const char *spell(const struct recasting *recasting, const struct ctf_field *parent,
			 const char *name)
{
	char *bare;

	if (recasting->to == CTF_FORMAT_2)
		return pool_text(recasting->pool, name, strlen(name));
	bare = recast_identifier(recasting->pool, *name ? name : "_");
	if (!bare)
		return NULL;
	if (isalpha(*bare) && !tsdl_is_keyword(bare) &&
	    (strcmp(bare, "cpu_id") == 0 || tsdl_is_keyword(bare - 1) ||
	     has_member(parent->source, bare - 1)))
		return bare;
	return bare - 1;
}

/* Returns a name that no member of `parent` has so far, or NULL. */
static const char *name_in(const struct recasting *recasting, const struct ctf_field *parent,
			   const char *wanted, const struct frame *user)
{
	const char *name = spell(recasting, parent, wanted);

	for (unsigned int n = 2; name && (clashes(recasting, parent, name, user) ||
					  (recasting->to == CTF_FORMAT_1 && tsdl_is_keyword(name)));
	     n++) {
		AUTO_FREE char *numbered = text_of("%s_%u", wanted, n);

		name = numbered ? spell(recasting, parent, numbered) : NULL;
	}
	return name;
}

static bool add_member(struct pool *pool, struct ctf_field *parent, const struct ctf_field *member)
{
	parent->members = pool_extend(pool, parent->members, parent->member_count, sizeof(*member));
	if (!parent->members || !member->name)
		return false;
	parent->members[parent->member_count++] = *member;
	return true;
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
static bool find_draft(const struct ctf_field *structure, const struct ctf_field *source,
		       struct path *path)
{
	for (uint32_t i = structure ? structure->member_count : 0; i--; path->count--) {
		const struct ctf_field *member = &structure->members[i];

		path->names[path->count++] = member->name;
		if ((member->source == source && !member->is_source) ||
		    (member->kind == CTF_STRUCT && find_draft(member, source, path)))
			return true;
	}
	return false;
}

/* Only TSDL's paths name the options that they pass. */
static void add_way_to(const struct recasting *recasting, const struct frame *frame,
		       struct path *path)
{
	const struct frame *outer = frame->outer;

	if (!outer)
		return;
	add_way_to(recasting, outer, path);
	if (outer->draft->kind == CTF_STRUCT || recasting->to == CTF_FORMAT_1)
		path->names[path->count++] = outer->name;
}

/*
 * Starts a path from `frame` to a member of `at`, and returns its origin. It is relative only
 * within one structure: beyond that, TSDL would take any nearer field of the same name.
 */
static int start_path(const struct recasting *recasting, const struct frame *frame,
		      const struct frame *at, struct path *path)
{
	path->count = 0;
	if (at == frame)
		return CTF_FROM_PARENT;
	add_way_to(recasting, at, path);
	return (int)frame->scope;
}

/* Returns the origin of the source's path, or -1 if the language has no way to it. */
static int locate(const struct recasting *recasting, const struct frame *frame,
		  const struct ctf_field *source, struct path *path)
{
	for (const struct frame *at = frame; at; at = at->outer) {
		int origin = start_path(recasting, frame, at, path);

		if (at->draft->kind == CTF_STRUCT && find_draft(at->draft, source, path))
			return origin;
	}
	path->count = 0;
	for (int scope = 0; scope < CTF_SCOPE_COUNT; scope++) {
		if (find_draft(recasting->scopes[scope], source, path))
			return scope;
	}
	return -1;
}

/* The selector's label that has this range, and that TSDL can also take as an option's name. */
static const char *option_label(const struct ctf_field *selector, const struct ctf_label *range)
{
	const struct ctf_label *label = ctf_only_label(selector, range->low);
	const char *name = label ? label->name : "";

	if (!label || label->low != range->low || label->high != range->high || !*name ||
	    isdigit((uint8_t)*name) || tsdl_is_keyword(name))
		return NULL;
	for (const char *c = name; *c; c++) {
		if (!isascii(*c) || (!isalnum(*c) && *c != '_'))
			return NULL;
	}
	return name;
}

static const struct ctf_label *first_range(const struct ctf_field *variant, uint32_t option)
{
	for (uint32_t i = 0; i < variant->label_count; i++) {
		if (variant->labels[i].option == option)
			return &variant->labels[i];
	}
	return NULL;
}

/* Both languages want each option to have ranges of its own; TSDL, a label too. */
static bool can_select(const struct recasting *recasting, const struct ctf_field *variant)
{
	bool by_label = recasting->to == CTF_FORMAT_1;

	if (variant->is_optional)
		return !by_label;
	for (uint32_t i = 0; i < variant->member_count; i++) {
		if (!first_range(variant, i))
			return false;
	}
	for (uint32_t i = 0; i < variant->label_count; i++) {
		const struct ctf_label *range = &variant->labels[i];
		const char *name = by_label ? option_label(variant->source, range) : "";

		for (uint32_t j = 0; name && j < i; j++) {
			const struct ctf_label *other = &variant->labels[j];

			if (ctf_label_covers(other, range->low) ||
			    ctf_label_covers(range, other->low) ||
			    (by_label && (strcmp(option_label(variant->source, other), name) ==
					  0) != (other->option == range->option)))
				return false;
		}
		if (!name)
			return false;
	}
	return true;
}

static bool set_location(struct pool *pool, struct ctf_field *draft, int origin,
			 const struct path *path)
{
	struct ctf_location *location = pool_take(pool, 1, sizeof(*location));
	const char **names = pool_take(pool, path->count, sizeof(*names));

	if (!location || !names)
		return false;
	for (uint32_t i = 0; i < path->count; i++)
		names[i] = path->names[i];
	*location = (struct ctf_location){ (unsigned int)origin, 0, path->count, names };
	draft->location = location;
	return true;
}

/* Gives the draft a length or a selector of its own, before the member that holds it. */
static bool add_source(const struct recasting *recasting, const struct frame *frame,
		       struct ctf_field *draft)
{
	bool is_tag = draft->kind == CTF_VARIANT;
	struct ctf_field added =
		UNSIGNED_DRAFT(NULL, 32, .source = draft->source, .is_source = true);
	const struct frame *at = frame;
	AUTO_FREE char *name = NULL;
	struct path path;
	int origin;

	while (at->outer && at->draft->kind != CTF_STRUCT)
		at = at->outer;
	name = text_of(is_tag ? "%s_tag" : "_%s_length", shown(recasting, at->name));
	added.name = name ? name_in(recasting, at->draft, name, frame) : NULL;
	if (is_tag) {
		added.label_count = draft->label_count = draft->member_count;
		added.labels = draft->labels =
			pool_take(recasting->pool, draft->member_count, sizeof(*added.labels));
		if (!added.labels)
			return false;
		for (uint32_t i = 0; i < draft->member_count; i++)
			added.labels[i] = (struct ctf_label){ draft->members[i].name, i, i, i };
	}
	origin = start_path(recasting, is_tag ? at : frame, at, &path);
	path.names[path.count++] = added.name;
	return add_member(recasting->pool, at->draft, &added) &&
	       set_location(recasting->pool, draft, origin, &path);
}

static bool recast(const struct recasting *recasting, struct frame *frame,
		   const struct ctf_field *field, struct ctf_field *draft);

/* Adds the member in hand. */
static bool recast_member(const struct recasting *recasting, struct frame *frame,
			  const struct ctf_field *field)
{
	struct ctf_field member;

	if (!frame->name || !recast(recasting, frame, field, &member))
		return false;
	member.name = frame->name;
	return add_member(recasting->pool, frame->draft, &member);
}

static bool recast_members(const struct recasting *recasting, struct frame *frame)
{
	const struct ctf_field *fields = frame->draft->source;

	for (uint32_t i = 0; fields && i < fields->member_count; i++) {
		const struct ctf_field *field = &fields->members[i];

		if (frame->scope == CTF_PACKET_CONTEXT && !frame->outer &&
		    !ctf_packet_field_is_shown(field))
			continue;
		frame->name = name_in(recasting, frame->draft, field->name, NULL);
		if (!recast_member(recasting, frame, field))
			return false;
	}
	return true;
}

static bool recast_variant(const struct recasting *recasting, struct frame *frame,
			   const struct ctf_field *field, struct ctf_field *draft)
{
	struct frame inner = { draft, NULL, frame, frame->scope };
	struct path path;
	int origin =
		can_select(recasting, field) ? locate(recasting, frame, field->source, &path) : -1;

	/* babeltrace2 takes only a plain name for a tag. */
	if (recasting->to == CTF_FORMAT_1 && (origin != CTF_FROM_PARENT || path.count > 1))
		origin = -1;
	for (uint32_t i = 0; i < field->member_count; i++) {
		const char *name = field->members[i].name;

		inner.name = origin >= 0 && recasting->to == CTF_FORMAT_1 ?
				     option_label(field->source, first_range(field, i)) :
				     name_in(recasting, draft, *name ? name : "value", NULL);
		if (!recast_member(recasting, &inner, &field->members[i]))
			return false;
	}
	if (origin < 0 && field->is_optional &&
	    !add_member(recasting->pool, draft,
			&(struct ctf_field){ name_in(recasting, draft, "none", NULL),
					     .kind = CTF_STRUCT }))
		return false;
	if (origin < 0)
		return add_source(recasting, frame, draft);
	draft->is_optional = field->is_optional;
	draft->is_signed = field->source->is_signed;
	draft->labels = field->labels;
	draft->label_count = field->source->kind == CTF_BOOL ? 0 : field->label_count;
	return set_location(recasting->pool, draft, origin, &path);
}

static void recast_number(const struct recasting *recasting, const struct ctf_field *field,
			  struct ctf_field *draft)
{
	bool is_tsdl = recasting->to == CTF_FORMAT_1;

	draft->bits = field->bits ? field->bits : 64;
	draft->base = field->base ? field->base : 10;
	draft->is_signed = field->is_signed;
	draft->is_bit_map = field->is_bit_map && field->label_count && !is_tsdl;
	draft->labels = field->labels;
	draft->label_count = field->is_bit_map && is_tsdl ? 0 : field->label_count;
	if (field->kind == CTF_FLOAT)
		draft->bits = field->bits == 64 ? 64 : 32;
}

static bool recast(const struct recasting *recasting, struct frame *frame,
		   const struct ctf_field *field, struct ctf_field *draft)
{
	struct path path;
	int origin = -1;

	*draft = (struct ctf_field){ "", .kind = field->kind, .source = field };
	if (field->kind <= CTF_FLOAT) {
		recast_number(recasting, field, draft);
		return true;
	}
	if (field->kind == CTF_STRUCT)
		return recast_members(recasting,
				      &(struct frame){ draft, NULL, frame, frame->scope });
	if (field->kind == CTF_VARIANT)
		return recast_variant(recasting, frame, field, draft);
	draft->extent = field->kind == CTF_TEXT && field->bits > 8 ? CTF_TERMINATED : field->extent;
	draft->length = field->length;
	if (field->kind == CTF_ARRAY) {
		draft->member_count = 1;
		draft->members = pool_take(recasting->pool, 1, sizeof(*draft));
		if (!draft->members || !recast(recasting, frame, field->members, draft->members))
			return false;
	}
	if (draft->extent != CTF_COUNTED)
		return true;
	if (field->source && field->source->kind == CTF_INTEGER && !field->source->is_signed)
		origin = locate(recasting, frame, field->source, &path);
	return origin < 0 ? add_source(recasting, frame, draft) :
			    set_location(recasting->pool, draft, origin, &path);
}
/* NOLINTEND(misc-no-recursion) */

bool recast_scope(struct recasting *recasting, enum ctf_scope scope, const struct ctf_field *fields,
		  const struct ctf_field *own, uint32_t own_count)
{
	struct ctf_field *draft;

	if (!fields && !own_count)
		return true;
	draft = pool_take(recasting->pool, 1, sizeof(*draft));
	if (!draft)
		return false;
	*draft = (struct ctf_field){ "", .kind = CTF_STRUCT, .source = fields };
	for (uint32_t i = 0; i < own_count; i++) {
		if (!add_member(recasting->pool, draft, &own[i]))
			return false;
	}
	if (!recast_members(recasting, &(struct frame){ draft, .scope = scope }))
		return false;
	recasting->scopes[scope] = draft;
	return true;
}
