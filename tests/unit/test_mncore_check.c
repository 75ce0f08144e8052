/* For each rule, a program that breaks it and the nearest one that does not. */
#include "back/mncore/vsm/check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const struct {
    const char *rule, *broken, *legal;
} cases[] = {
    {"unit", "iinc $lr0 $ls0; imm i\"1\" $t", "fvpassa $lr0 $ls0; imm i\"1\" $t"},
    {"unit", "fvpassa $lr0 $ls0; fvpassa $lr0 $t", "fvpassa $lr0 $ls0; ipassa $lr0 $t"},
    {"unit", "l1bmp $lb0 $lr0; l1bmd $ls0 $lb64", "l1bmd $lbi $lr0; l1bmd $ls0 $lb64"},
    {"unit", "l2bmb $lc0 $lb0; l2bmb $lc64 $lb64", "l2bmb $lc0 $lb0; zero $t"},
    {"alone", "nop; zero $t", "nop; wait i01"},
    {"alone", "wait i01", "zero $t; wait i01"},
    {"alone", "mvb/n64 $p0@0 $lc0; zero $t", "mvb/n64 $p0@0 $lc0"},
    {"write-port", "zero $lr0; fvpassa $ls0 $lr8", "zero $lr0; fvpassa $ls0 $ls8"},
    {"write-port", "zero $lr0 $lr8", "zero $lr0 $ls8"},
    {"write-port", "iinc $t $omr1; fvpassa $t $omr2", "iinc $t $omr1; fvpassa $t $t"},
    {"read-port", "fvmul $lr0v $lr8v $t", "fvmul $lr0v -$lr0v $t"},
    {"read-port", "fvpassa $lr0v $t; ipassa $lr0 $ls0", "fvpassa $lr0v $t; ipassa $lr[0,2,4,6] $ls0"},
    {"read-port", "iadd $lm0 $m0 $t", "iadd $lm0 $n0 $t"},
    {"lm-port", "iinc $lm0v $lm8v", "iinc $lm0v $lm0v $lr8v"},
    {"imm", "imm f\"1\" $lm0", "imm f\"1\" $ln0"},
    {"imm", "imm f\"1\" $t; fvpassa $lm0 $lr0", "zero $t; fvpassa $lm0 $lr0"},
    {"mask", "zero $lr0/$imr1 $ls0/$imr2", "zero $lr0/$imr1 $ls0/$imr1"},
    {"mask", "ipassa/$imr1 $t $lr0/1000", "ipassa/$imr24 $t $lr0/1000"},
    {"mask", "zero $lr0/$imr1 $lls0/$llimr1", "zero $llr0/$llimr1 $lls0/$llimr1"},
    {"mask", "zero $llr0/$imr1", "zero $llr0/$imr1t"},
    {"mask", "zero $lm0/ll1000", "zero $llm0/ll1000"},
    {"mask", "ipassa/1000 $t $lr0; fvpassa/1000 $t $ls0", "ipassa/1000 $t $lr0; fvpassa $t $ls0/1000"},
    {"mask", "maskr 1\nipassa/$imr2 $t $lr0", "masks 1\nipassa/$imr2 $t $lr0"},
    {"matrix", "fvpassa $t $lr0; fmwrite $t $lx0; fmread $ly0 $ls0", "fmwrite $t $lx0; fmread $ly0 $ls0"},
    {"matrix", "fvpassa $t $lr0; dmwrite $t $lx0", "dvpassa $t $lr0; dmwrite $t $lx0"},
    {"matrix", "fmmul $lx $t $lr0; fmwrite $t $lx0", "fmmul $lx $t $lr0; fmwrite $t $ly0"},
    {"matrix", "fvmul $t $ls0 $lr0; fmwrite $t $lx0", "fvmul $ls0 $t $lr0; fmwrite $t $lx0"},

    {"forwarding", "zero $t\nfvpassa $mauf $lr0", "zero $t\nfvpassa $aluf $lr0"},
    {"forwarding", "zero $t\nfvpassa $ls0 $lr0\niinc $aluf $ls0",
     "zero $t\nnop/3\nfvpassa $ls0 $lr0; noforward\niinc $aluf $ls0"},
    {"grf-hazard", "zero $lr0v\niinc $lr0v $t", "zero $lr0v\nnop\niinc $lr0v $t"},
    {"grf-hazard", "zero $ls0\nnop\niinc $ls0 $t", "zero $ls0/1000\nnop\niinc $ls0 $t"},
    {"grf-hazard", "zero $lr0v\nnop\niinc $lr4 $t", "zero $lr0v\nnop\niinc $lr2 $t"},
    {"grf-hazard", "zero $lr0v\nmvb/n64 $p0@0 $lc0\niinc $lr0v $t", "zero $lr0v\niinc $lr8v $t"},
    {"t-hazard", "zero $t\niinc $t $lr0", "zero $t\nnop\niinc $t $lr0"},
    {"t-hazard", "zero $t\nzero $lmt0", "zero $t\nzero $lm0"},
    {"lm-hazard", "zero $lm0\nnop\niinc $lm64 $t", "zero $lm0\nnop/2\niinc $lm64 $t"},
    {"lm-hazard", "zero $ln0\niinc $ln0 $t", "zero $ln0\niinc $lm0 $t"},
    {"l1bm-hazard", "l1bmd $t $lb0\nnop\nl1bmp $lb512 $t", "l1bmd $t $lb0\nnop/2\nl1bmp $lb512 $t"},
    {"l1bm-hazard", "l1bmd $t $lb0\nnop/2\nl2bm@0 $lb192 $lc0", "l1bmd $t $lb0\nnop/3\nl2bm@0 $lb192 $lc0"},
    {"l1bm-hazard", "l2bmb $lc0 $lb0\nnop\nl1bmp $lb60 $t", "l2bmb $lc0 $lb0\nnop/2\nl1bmp $lb60 $t"},
    {"l2bm-hazard", "l2bmb@1 $lc0 $lb0\nnop\nl2bm@1 $lb64 $lc64", "l2bmb@1 $lc0 $lb0\nl2bm@2 $lb64 $lc64"},
    {"l2bm-hazard", "l2bm@0 $lb0 $lc0\nnop/2\nl2bmb $lc64 $lb64",
     "l2bm@0 $lb0 $lc0\nnop/3\nl2bmb $lc64 $lb64"},
    {"l2bm-hazard", "l2bmd $lb0 $lc0\nmvd/n64 $lc0 $p0@0", "l2bmd $lb0 $lc0\nnop\nmvd/n64 $lc0 $p0@0"},
    {"mv-wait", "mvb/n64i01 $p0@0 $lc0\nnop/99; wait i02\nl2bmb $lc0 $lb0",
     "mvb/n64i01 $p0@0 $lc0\nnop; wait i01\nl2bmb $lc0 $lb0"},
};

static void note_rule(void *user, uint32_t line, const char *rule, const char *message)
{
    (void)line, (void)message;
    const char **found = user;
    *found = !*found || strcmp(*found, rule) == 0 ? rule : "several rules";
}

static const char *broken_rule(const char *text)
{
    VsmProgram program;
    ShoalError error = {0};
    const char *found = NULL;
    if (!vsm_parse(&program, (SourceFile){"test", text}, &error))
        fail_msg("%s: %s", text, error.message);
    bool is_legal =
        vsm_check(&(VsmChecker){.program = &program, .complain = note_rule, .user = (void *)&found});
    assert_true(is_legal == !found);
    vsm_free(&program);
    return found ? found : "nothing";
}

static void each_rule_is_enforced_and_no_more(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (strcmp(broken_rule(cases[i].broken), cases[i].rule) != 0)
            fail_msg("%s\nbreaks %s, not %s", cases[i].broken, broken_rule(cases[i].broken), cases[i].rule);
        if (strcmp(broken_rule(cases[i].legal), "nothing") != 0)
            fail_msg("%s\nbreaks %s", cases[i].legal, broken_rule(cases[i].legal));
    }
}

/* Under the sanitizers, this shows that no unfinished statement is read past its end. */
static void every_prefix_parses_or_says_why_not(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (size_t length = 0; cases[i].legal[length]; length++) {
            Arena arena = {0};
            VsmProgram program;
            ShoalError error = {0};
            bool parses = vsm_parse(
                &program, (SourceFile){"test", arena_string(&arena, cases[i].legal, length)}, &error);
            assert_true(parses ? !error.failed : error.line > 0);
            vsm_free(&program);
            arena_free(&arena);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_rule_is_enforced_and_no_more),
                                       cmocka_unit_test(every_prefix_parses_or_says_why_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
