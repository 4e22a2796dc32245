#include "analysis/span_kinds.h"

#include "analysis/fields.h"
#include "util/cleanup.h"
#include "util/names.h"

/* Functions leave these for the spans that come later. */
#define RESERVED_KINDS 100

static const struct convention {
	const char *begin, *end;
	bool is_keyed;
} conventions[] = { { "_begin", "_end", true }, { "_entry", "_exit", false } };

/* Cuts `text` up in place. */
static int span_rule_parse(struct span_rule *rule, char *text, struct error *error)
{
	char whole[256];
	const char *parts[3] = { 0 };
	bool has_empty = false;
	size_t count = 0;

	snprintf(whole, sizeof(whole), "%s", text);
	for (; text && count < COUNT_OF(parts); count++) {
		parts[count] = trim(strsep(&text, ","));
		has_empty |= !*parts[count];
	}
	if (text || count < 2 || has_empty)
		return fail_usage(
			error,
			"--span takes BEGIN,END or BEGIN,END,KEY: two events, and a field "
			"of both; not '%s'",
			whole);
	if (strcmp(parts[0], parts[1]) == 0)
		return fail_usage(error, "--span needs two different events, not '%s'", whole);
	*rule = (struct span_rule){ parts[0], parts[1], parts[2] };
	return 0;
}

static bool is_in_rule(const char *name, const struct span_rule *rule)
{
	return strcmp(name, rule->begin) == 0 || strcmp(name, rule->end) == 0;
}

int span_rules_add(struct span_rule *rules, size_t *count, char *text, struct error *error)
{
	struct span_rule rule;

	if (*count == MAX_SPAN_RULES)
		return fail_usage(error, "--span can be given at most %d times", MAX_SPAN_RULES);
	if (span_rule_parse(&rule, text, error) < 0)
		return -1;
	for (size_t i = 0; i < *count; i++) {
		if (is_in_rule(rule.begin, &rules[i]) || is_in_rule(rule.end, &rules[i]))
			return fail_usage(
				error, "%s is in two --span options; it can be in only one",
				is_in_rule(rule.begin, &rules[i]) ? rule.begin : rule.end);
	}
	rules[(*count)++] = rule;
	return 0;
}

static const struct ctf_field *if_key(const struct ctf_field *field)
{
	return field && field->kind <= CTF_TEXT ? field : NULL;
}

static const struct ctf_field *find_key(const struct ctf_event_class *class, const char *name)
{
	const struct ctf_field *field;

	if (starts_with(name, "$ctx."))
		return if_key(ctf_find_context(class, name + strlen("$ctx.")));
	field = ctf_find_field(class, name);
	return if_key(field ? field : ctf_find_context(class, name));
}

static int check_event(const char *name, const char *key, const struct ctf_catalog *catalog,
		       struct error *error)
{
	bool found = false;

	for (uint32_t i = 0; catalog && i < catalog->count; i++) {
		if (strcmp(catalog->classes[i]->name, name) != 0)
			continue;
		if (!key || find_key(catalog->classes[i], key))
			return 0;
		found = true;
	}
	if (found)
		return fail(error, 0, "--span: %s has no number or text called '%s'", name, key);
	return fail(error, 0, "--span: the trace has no event called '%s'; 'ichno info' lists them",
		    name);
}

int spans_check_rules(const struct span_rule *rules, size_t rule_count,
		      const struct ctf_catalog *catalog, struct error *error)
{
	for (const struct span_rule *rule = rules; rule < rules + rule_count; rule++) {
		if (check_event(rule->begin, rule->key, catalog, error) < 0 ||
		    check_event(rule->end, rule->key, catalog, error) < 0)
			return -1;
	}
	return 0;
}

static const struct ctf_event_class *find_class(const struct ctf_catalog *catalog, const char *stem,
						const char *suffix)
{
	size_t length = strlen(stem);

	for (uint32_t i = 0; i < catalog->count; i++) {
		const char *name = catalog->classes[i]->name;

		if (strncmp(name, stem, length) == 0 && strcmp(name + length, suffix) == 0)
			return catalog->classes[i];
	}
	return NULL;
}

static struct field_list *common_fields(const struct ctf_event_class *begin,
					const struct ctf_event_class *end)
{
	struct field_list *list = field_list_create(end);
	uint32_t count = 0;

	for (uint32_t i = 0; list && i < list->count; i++) {
		if (if_kind(ctf_find_field(begin, list->fields[i].name),
			    list->fields[i].field->kind))
			list->fields[count++] = list->fields[i];
		else
			free(list->fields[i].name);
	}
	if (list)
		list->count = count;
	return list;
}

/* Returns the pairing of this identity. One that is new has no name yet. */
static struct pairing *find_pairing(struct span_kinds *kinds, uint64_t identity)
{
	struct pairing *pairing = id_table_find(&kinds->by_name, identity | 1);
	struct id_entry *entry;

	if (pairing)
		return pairing;
	entry = kinds->count < MAX_SPAN_KINDS ? id_table_add(&kinds->by_name, identity | 1) : NULL;
	pairing = entry ? calloc(1, sizeof(*pairing)) : NULL;
	if (!pairing) {
		kinds->overflowed = true;
		return NULL;
	}
	pairing->kind.index = kinds->count;
	return entry->pointer = kinds->pairings[kinds->count++] = pairing;
}

struct pairing *span_kinds_add_call(struct span_kinds *kinds, const char *function)
{
	char *name = kinds->count < MAX_SPAN_KINDS - RESERVED_KINDS ? strdup(function) : NULL;
	struct pairing *pairing = name ? find_pairing(kinds, checksum(name, strlen(name))) : NULL;

	if (pairing && !pairing->kind.name)
		pairing->kind.name = name;
	else
		free(name);
	return pairing;
}

static void plan_by_rule(struct span_kinds *kinds, struct span_plan *plan,
			 const struct span_rule *rule, const struct ctf_event_class *class)
{
	plan->begins = strcmp(class->name, rule->begin) == 0;
	if (rule->key && !(plan->keys[plan->key_count++] = find_key(class, rule->key)))
		return;
	plan->pairing = find_pairing(kinds, mix(0, (uintptr_t)rule));
	if (plan->pairing && !plan->pairing->kind.name) {
		plan->pairing->kind.name = text_of("%s..%s", rule->begin, rule->end);
		plan->pairing->rule = rule;
	}
}

static void plan_by_name(struct span_kinds *kinds, struct span_plan *plan,
			 const struct convention *convention, size_t stem_length,
			 const struct ctf_event_class *class)
{
	const struct ctf_catalog *catalog = class->trace->catalog;
	struct pairing *pairing =
		find_pairing(kinds, mix(checksum(class->name, stem_length), (uintptr_t)convention));

	if (pairing && !pairing->kind.name) {
		char *stem = pairing->kind.name = strndup(class->name, stem_length);
		const struct ctf_event_class *begin, *end;

		if (!stem)
			return;
		begin = find_class(catalog, stem, convention->begin);
		end = find_class(catalog, stem, convention->end);
		pairing->needs_both = !begin || (!end && !convention->is_keyed);
		if (begin && end && convention->is_keyed)
			pairing->keys = common_fields(begin, end);
	}
	/* Only a perf.data file can still declare the event that is missing. */
	if (pairing && pairing->needs_both && class->trace->format != CTF_FORMAT_PERF)
		return;
	plan->pairing = pairing;
	/* Another program may declare the same name with other fields. */
	for (uint32_t i = 0; pairing && pairing->keys && i < pairing->keys->count; i++) {
		plan->keys[plan->key_count] =
			if_key(ctf_find_field(class, pairing->keys->fields[i].name));
		plan->key_count += !!plan->keys[plan->key_count];
	}
}

static size_t stem_before(const char *name, const char *suffix)
{
	size_t length = strlen(name), tail = strlen(suffix);

	return length > tail && strcmp(name + length - tail, suffix) == 0 ? length - tail : 0;
}

static void make_plan(struct span_kinds *kinds, struct span_plan *plan,
		      const struct ctf_event_class *class)
{
	for (size_t i = 0; i < kinds->rule_count; i++) {
		const struct span_rule *rule = &kinds->rules[i];

		if (is_in_rule(class->name, rule)) {
			plan_by_rule(kinds, plan, rule, class);
			return;
		}
	}
	for (size_t i = 0; i < COUNT_OF(conventions); i++) {
		size_t begin = stem_before(class->name, conventions[i].begin);
		size_t end = stem_before(class->name, conventions[i].end);

		if (begin || end) {
			plan->begins = begin;
			plan_by_name(kinds, plan, &conventions[i], begin + end, class);
		}
	}
}

const struct span_plan *span_kinds_add(struct span_kinds *kinds,
				       const struct ctf_event_class *class)
{
	struct span_plan plan = { 0 }, **place;

	make_plan(kinds, &plan, class);
	if (!plan.pairing || !plan.pairing->kind.name)
		return NULL;
	place = TABLE_AT(&kinds->plans, class->index, struct span_plan *);
	plan.fields = field_list_create(class);
	if (place && plan.fields && (*place = malloc(sizeof(plan))))
		return memcpy(*place, &plan, sizeof(plan));
	field_list_destroy(plan.fields);
	kinds->overflowed = true;
	return NULL;
}

void span_kinds_deinit(struct span_kinds *kinds)
{
	struct span_plan **plans = kinds->plans.items;

	for (size_t i = 0; i < kinds->plans.capacity; i++) {
		if (plans[i])
			field_list_destroy(plans[i]->fields);
		free(plans[i]);
	}
	for (uint32_t i = 0; i < kinds->count; i++) {
		field_list_destroy(kinds->pairings[i]->keys);
		free(kinds->pairings[i]->kind.name);
		free(kinds->pairings[i]);
	}
	table_deinit(&kinds->plans);
	id_table_deinit(&kinds->by_name);
}
