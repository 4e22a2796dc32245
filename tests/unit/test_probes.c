/* Locations, and the operands of USDT probes. */
#include <elf.h>

#include "kernel/usdt_argument.h"
#include "unit.h"

struct elements {
	size_t count;
	char names[4][32], texts[4][64];
};

static void put_element(void *context, const char *name, const char *text)
{
	struct elements *elements = context;

	snprintf(elements->names[elements->count], sizeof(*elements->names), "%s", name);
	snprintf(elements->texts[elements->count++], sizeof(*elements->texts), "%s", text);
}

static const char *get_element(void *context, const char *name)
{
	const struct elements *elements = context;

	for (size_t i = 0; i < elements->count; i++)
		if (!strcmp(elements->names[i], name))
			return elements->texts[i];
	return NULL;
}

static const struct {
	enum location_syntax syntax;
	const char *typed, *printed, *event;
} good[] = {
	{ LOCATION_ANYWHERE, "vfs_read+0", "vfs_read", "vfs_read" },
	{ LOCATION_ANYWHERE, " vfs_read + 16\r\n", "vfs_read+0x10", "vfs_read_0x10" },
	{ LOCATION_ANYWHERE, "vfs_read+010", "vfs_read+0x8", "vfs_read_0x8" },
	{ LOCATION_ANYWHERE, "f.isra.0+0X1f", "f.isra.0+0x1f", "f_isra_0_0x1f" },
	{ LOCATION_ANYWHERE, "0xFFFFFFFF81000000", "0xffffffff81000000", "probe_ffffffff81000000" },
	{ LOCATION_ANYWHERE, "4096", "0x1000", "probe_1000" },
	{ LOCATION_ANYWHERE, "/bin/a b:main", "elf:/bin/a b:main", "main" },
	{ LOCATION_IN_FILE, "ELF:a\\:b\\\\:f@V_1", "elf:a\\:b\\\\:f@V_1", "f_V_1" },
	{ LOCATION_IN_FILE, "elf:main", "elf:elf:main", "main" },
	{ LOCATION_IN_FILE, "sdt:/bin/a:app:start", "sdt:/bin/a:app:start", "app:start" },
	{ LOCATION_IN_NOTES, "/bin/a:app:stop", "sdt:/bin/a:app:stop", "app:stop" },
	{ LOCATION_IN_NOTES, "sdt:/bin/a:lib:stop", "sdt:/bin/a:lib:stop", "lib:stop" },
};

static bool location_equal(const struct location *a, const struct location *b)
{
	return a->kind == b->kind && a->offset == b->offset && !strcmp(a->name, b->name) &&
	       !strcmp(a->provider, b->provider) && !strcmp(a->path, b->path);
}

static void locations_survive_printing_and_saving(void **state)
{
	struct location location, again, previous = { 0 };
	struct error error;

	for (size_t i = 0; i < sizeof(good) / sizeof(*good); i++) {
		struct elements elements = { 0 };

		assert_int_equal(location_parse(&location, good[i].typed, good[i].syntax, &error),
				 0);
		assert_string_equal(location_print(&location).text, good[i].printed);
		assert_string_equal(location_event_name(&location).text, good[i].event);
		assert_int_equal(location_parse(&again, good[i].printed, LOCATION_PRINTED, &error),
				 0);
		assert_true(location_equal(&location, &again));
		location_save(&location, put_element, &elements);
		assert_int_equal(location_load(&again, get_element, &elements, &error), 0);
		assert_true(location_equal(&location, &again));
		assert_false(location_equal(&location, &previous));
		previous = location;
	}
}

static void bad_locations_are_named(void **state)
{
	static const struct {
		enum location_syntax syntax;
		const char *typed, *cause;
	} bad[] = {
		{ LOCATION_ANYWHERE, "", "no kernel symbol" },
		{ LOCATION_ANYWHERE, "f+", "not an offset" },
		{ LOCATION_ANYWHERE, "f+-1", "not an offset" },
		{ LOCATION_ANYWHERE, "f+09", "not an offset" },
		{ LOCATION_ANYWHERE, "f+0x100000000", "not an offset" },
		{ LOCATION_ANYWHERE, "f-4", "not SYMBOL" },
		{ LOCATION_ANYWHERE, "f g", "not a kernel symbol" },
		{ LOCATION_ANYWHERE, "0x1ffffffffffffffff", "not an address" },
		{ LOCATION_ANYWHERE, "0", "not an address" },
		{ LOCATION_ANYWHERE, "/bin/a", "not SYMBOL" },
		{ LOCATION_IN_FILE, "main", "PATH:SYMBOL" },
		{ LOCATION_IN_FILE, ":main", "no path" },
		{ LOCATION_IN_FILE, "a:", "no symbol" },
		{ LOCATION_IN_FILE, "a:Class::method", "mangled" },
		{ LOCATION_IN_NOTES, "sdt:a:start", "PATH:PROVIDER:NAME" },
		{ LOCATION_IN_NOTES, "a::start", "no provider" },
	};
	char long_name[LOCATION_NAME_SIZE + 1] = "";
	struct location location;
	struct error error;

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++) {
		assert_int_equal(location_parse(&location, bad[i].typed, bad[i].syntax, &error),
				 -1);
		assert_true(error.usage);
		assert_non_null(strstr(error.message, bad[i].cause));
	}
	memset(long_name, 'a', LOCATION_NAME_SIZE);
	assert_int_equal(location_parse(&location, long_name, LOCATION_ANYWHERE, &error), -1);
	assert_non_null(strstr(error.message, "longer than 1023"));
}

static bool find_table(void *context, const char *name, int64_t *offset)
{
	*offset = 1000;
	return !strcmp(name, "table");
}

struct operand {
	const char *text, *fetch;
	enum ichno_type type;
};

/* Joins the operands as a note does, and takes them apart again. */
static void check_operands(unsigned int machine, const struct operand *operands)
{
	const struct usdt_site site = { machine, find_table };
	char note[1024], *end = note;
	struct usdt_argument argument;
	const char *text = note;

	for (const struct operand *operand = operands; operand->text; operand++)
		end = stpcpy(stpcpy(end, operand->text), " ");
	for (const struct operand *operand = operands; operand->text; operand++) {
		assert_true(usdt_next_argument(&text, &site, &argument));
		assert_string_equal(argument.operand, operand->text);
		assert_string_equal(argument.fetch, operand->fetch);
		if (*operand->fetch)
			assert_int_equal(argument.type, operand->type);
	}
	assert_false(usdt_next_argument(&text, &site, &argument));
}

static void x86_operands(void **state)
{
	static const struct operand operands[] = {
		{ "-4@%eax", "%ax:s32", ICHNO_TYPE_I32 },
		{ "8@%r15", "%r15:u64", ICHNO_TYPE_U64 },
		{ "-2@%r8w", "%r8:s16", ICHNO_TYPE_I16 },
		{ "1@%sil", "%si:u8", ICHNO_TYPE_U8 },
		{ "-1@%dh", "%dx:b8@8/16", ICHNO_TYPE_I8 },
		{ "%rdi", "%di:u64", ICHNO_TYPE_U64 },
		{ "-4@$-5", "\\-5:s32", ICHNO_TYPE_I32 },
		{ "-8@-0x18(%rbp)", "-24(%bp):s64", ICHNO_TYPE_I64 },
		{ "4@(%rax)", "+0(%ax):u32", ICHNO_TYPE_U32 },
		{ "8f@8(%rsp)", "+8(%sp):u64", ICHNO_TYPE_F64 },
		{ "4@8+table(%rip)", "@+1008:u32", ICHNO_TYPE_U32 },
		{ "4@table-4", "@+996:u32", ICHNO_TYPE_U32 },
		{ "4@stripped(%rip)", "" },
		{ "4@table(,%rax,4)", "" },
		{ "4@8(%rax,%rdx,4)", "" },
		{ "4@%fs:local@tpoff", "" },
		{ "8f@%xmm0", "" },
		{ "16@%rax", "" },
		{ "8@(", "" },
		{ "8@", "" },
		{ NULL },
	};

	check_operands(EM_X86_64, operands);
}

static void arm_operands(void **state)
{
	static const struct operand operands[] = {
		{ "-4@w3", "%x3:s32", ICHNO_TYPE_I32 },
		{ "8@[sp, 24]", "+24(%sp):u64", ICHNO_TYPE_U64 },
		{ "-2@[x29, #-6]", "-6(%x29):s16", ICHNO_TYPE_I16 },
		{ "1@[x0]", "+0(%x0):u8", ICHNO_TYPE_U8 },
		{ "-4@-7", "\\-7:s32", ICHNO_TYPE_I32 },
		{ "8@xzr", "\\0:u64", ICHNO_TYPE_U64 },
		{ "4@[x0, x1, lsl 2]", "" },
		{ "8@x31", "" },
		{ NULL },
	};

	check_operands(EM_AARCH64, operands);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(locations_survive_printing_and_saving),
		cmocka_unit_test(bad_locations_are_named),
		cmocka_unit_test(x86_operands),
		cmocka_unit_test(arm_operands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
