/* shoal machines: lists the built-in machines, prints a data file, or works out occupancy. */
#include "commands.h"
#include "guard.h"
#include "report.h"
#include "values.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *shown, *occupied;
    ShoalKernelNeeds needs;
} MachinesSettings;

int check_machine_name(const Command *command, const char *name)
{
    if (shoal_machine_file(name))
        return STATUS_OK;
    if (strpbrk(name, "./")) {
        guard_source(name);
        return STATUS_OK;
    }
    char known[512] = "";
    for (size_t i = 0, length = 0; shoal_machine_name(i) && length < sizeof known; i++)
        length += (size_t)snprintf(known + length, sizeof known - length, " %s", shoal_machine_name(i));
    return usage_error(command, "unknown machine '%s'; give a .json file, or one of:%s", name, known);
}

static int list_machines(void)
{
    for (size_t i = 0; shoal_machine_name(i); i++) {
        json_t *file = json_loads(shoal_machine_file(shoal_machine_name(i)), 0, NULL);
        printf("%-14s%s\n", shoal_machine_name(i), json_string_value(json_object_get(file, "title")));
        json_decref(file);
    }
    return STATUS_OK;
}

static void print_range(uint32_t first, uint32_t last, const ShoalOccupancy *occupancy)
{
    printf("%4u to %-4u %6g  %s\n", first, last, occupancy->waves, occupancy->limit);
}

/* A row for each range of register counts that gives the same occupancy. */
static int print_occupancy(const char *machine, ShoalKernelNeeds needs)
{
    ShoalError error = {0};
    ShoalOccupancy range, next;
    uint32_t first = needs.registers = 1;
    if (!shoal_occupancy(machine, &needs, &range, &error))
        return report_error(&error);
    printf("%-12s %6s  %s\n", "registers", "waves", "limit");
    for (; shoal_occupancy(machine, &needs, &next, &error); needs.registers++)
        if (next.waves != range.waves) {
            print_range(first, needs.registers - 1, &range);
            first = needs.registers;
            range = next;
        }
    print_range(first, needs.registers - 1, &range);
    return STATUS_OK;
}

static int run(void *untyped, Operands operands)
{
    (void)operands;
    const MachinesSettings *settings = untyped;
    const ShoalKernelNeeds *needs = &settings->needs;
    if (settings->shown && settings->occupied)
        return usage_error(&machines_command, "give either --show or --occupancy");
    if (settings->occupied)
        return check_machine_name(&machines_command, settings->occupied) == STATUS_OK
                   ? print_occupancy(settings->occupied, *needs)
                   : STATUS_USAGE;
    if (needs->group_size || needs->local_bytes || needs->scalar_registers || needs->has_barrier)
        return usage_error(&machines_command, "a kernel's needs are for --occupancy");
    if (!settings->shown)
        return list_machines();
    if (!shoal_machine_file(settings->shown))
        return usage_error(&machines_command,
                           "there is no built-in machine '%s'; 'shoal machines' lists them", settings->shown);
    fputs(shoal_machine_file(settings->shown), stdout);
    return STATUS_OK;
}

#define FIELD(name) offsetof(MachinesSettings, name)

static const Option machines_options[] = {
    {"--show", NULL, "NAME", parse_text, FIELD(shown),
     "print a machine's data file, to read or to copy and edit"},
    {"--occupancy", NULL, "NAME", parse_text, FIELD(occupied),
     "print the waves on a SIMD for each count of registers"},
    {0},
};

static const Option needs_options[] = {
    {"--group", NULL, "LANES", parse_count, FIELD(needs.group_size),
     "the size of a work group (64; on NVIDIA 128)"},
    {"--local-bytes", NULL, "N", NULL, FIELD(needs.local_bytes), "a group's local (shared) memory",
     .most = INT32_MAX},
    {"--scalar-registers", NULL, "N", NULL, FIELD(needs.scalar_registers),
     "a wave's scalar registers, on AMD", .most = INT32_MAX},
    {"--barrier", NULL, NULL, NULL, FIELD(needs.has_barrier), "the kernel has a barrier"},
    {0},
};

const Command machines_command = {
    .name = "machines",
    .usage = "[--show NAME | --occupancy NAME]",
    .summary = "List the machines that shoal can cost",
    .details = "\nExamples:\n"
               "  shoal machines --show rdna3 > mine.json\n"
               "  shoal machines --occupancy h100 --group 256 --local-bytes 32768\n",
    .groups = {{"What to print", machines_options, 0}, {"The kernel, for --occupancy", needs_options, 0}},
    .settings_size = sizeof(MachinesSettings),
    .run = run,
};
