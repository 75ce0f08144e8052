/* Completion for shells. Their scripts know no command or option: they run `shoal --complete WORD...`, which
 * answers from the tables, so they never go stale. */
#include "commands.h"
#include "values.h"

#include <stdio.h>
#include <string.h>

/* Bash breaks words at '=', which is put back together here only as far as an option's value needs. */
static const char bash_script[] =
    "_shoal() {\n"
    "    local line word words=()\n"
    "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        [[ $word == = ]] || words+=(\"$word\")\n"
    "    done\n"
    "    COMPREPLY=()\n"
    "    while IFS= read -r line; do\n"
    "        case $line in\n"
    "        :files) compopt -o default ;;\n"
    "        :folders) compopt -o dirnames ;;\n"
    "        *) COMPREPLY+=(\"${line%%$'\\t'*}\") ;;\n"
    "        esac\n"
    "    done < <(\"${1/#\\~\\//$HOME/}\" --complete \"${words[@]}\" \"$2\" 2>/dev/null)\n"
    "}\n"
    "complete -F _shoal shoal\n";

static const char zsh_script[] =
    "#compdef shoal\n"
    "_shoal() {\n"
    "    local line paths\n"
    "    local -a choices\n"
    "    for line in ${(f)\"$(${~words[1]} --complete \"${(@Q)words[2,CURRENT-1]}\" \"$PREFIX\" "
    "2>/dev/null)\"}; do\n"
    "        [[ $line == :* ]] && paths=$line || choices+=(\"${line/$'\\t'/:}\")\n"
    "    done\n"
    "    _describe shoal choices\n"
    "    compset -P '*='\n"
    "    case $paths in\n"
    "    :files) _files ;;\n"
    "    :folders) _files -/ ;;\n"
    "    esac\n"
    "    (( compstate[nmatches] ))\n"
    "}\n"
    "if [[ $funcstack[1] == _shoal ]]; then _shoal \"$@\"; else compdef _shoal shoal; fi\n";

static const char fish_script[] = "function __shoal_complete\n"
                                  "    set -l words (commandline -opc)\n"
                                  "    set -l word (commandline -ct)\n"
                                  "    for line in ($words[1] --complete $words[2..] \"$word\" 2>/dev/null)\n"
                                  "        switch $line\n"
                                  "            case :files\n"
                                  "                complete -C \"__shoal_no_command $word\"\n"
                                  "            case :folders\n"
                                  "                __fish_complete_directories \"$word\"\n"
                                  "            case '*'\n"
                                  "                printf '%s\\n' $line\n"
                                  "        end\n"
                                  "    end\n"
                                  "end\n"
                                  "complete -c shoal -f -a '(__shoal_complete)'\n";

const char *completion_script(const char *shell)
{
    if (strcmp(shell, "bash") == 0)
        return bash_script;
    return strcmp(shell, "zsh") == 0 ? zsh_script : strcmp(shell, "fish") == 0 ? fish_script : NULL;
}

typedef struct {
    const char *text;
    int kept; /* the length of what is already settled, as in "--device=" */
} Unfinished;

static void offer(Unfinished word, const char *choice, const char *description)
{
    const char *typed = word.text + word.kept;
    if (choice && strncmp(choice, typed, strlen(typed)) == 0)
        printf("%.*s%s%s%s\n", word.kept, word.text, choice, description ? "\t" : "",
               description ? description : "");
}

static void offer_paths(const char *placeholder, const char *otherwise)
{
    bool is_folder = strncmp(placeholder, "DIR", 3) == 0;
    fputs(is_folder ? ":folders\n" : strstr(placeholder, "FILE") ? ":files\n" : otherwise, stdout);
}

static void offer_values(const Command *command, const Option *option, Unfinished word)
{
    bool takes_machine = strcmp(option->name, "--machine") == 0 ||
                         (strcmp(command->name, "machines") == 0 && strcmp(option->value, "NAME") == 0);
    const char *comma = strrchr(word.text, ',');
    if (takes_machine && comma)
        word.kept = (int)(comma + 1 - word.text);
    for (size_t i = 0; takes_machine && shoal_machine_name(i); i++)
        offer(word, shoal_machine_name(i), NULL);
    const char *listed = option_listed(command, option).choices, *choices = listed ? listed : "";
    for (size_t length; (length = scan_to_choice(&choices)); choices += length) {
        char choice[32];
        snprintf(choice, sizeof choice, "%.*s", (int)length, choices);
        offer(word, choice, NULL);
    }
    offer_paths(option->value, "");
}

static void offer_options(const Command *command, Unfinished word)
{
    offer(word, "--help", "describe the command");
    for (const OptionGroup *group = command->groups; group->options; group++)
        for (const Option *row = group->options; row->name; row++) {
            const char *help = option_listed(command, row).help;
            if (!help)
                continue;
            offer(word, row->name, help);
            offer(word, row->alias, help);
        }
}

static void complete_arguments(const Command *command, int count, char **words)
{
    Unfinished word = {words[count - 1], 0};
    const Option *option =
        count > 1 ? command_option(command, words[count - 2], strlen(words[count - 2]), &(size_t){0}) : NULL;
    size_t name_length = strcspn(word.text, "=");
    if (!(option && option->value) && word.text[name_length]) {
        option = command_option(command, word.text, name_length, &(size_t){0});
        word.kept = (int)name_length + 1;
    }
    if (option && option->value)
        offer_values(command, option, word);
    else if (word.text[0] == '-' || !command->operand)
        offer_options(command, (Unfinished){word.text, 0});
    else
        offer_paths(command->usage, ":files\n");
}

void completion_answer(const Command *const *commands, int count, char **words)
{
    if (count < 1)
        return;
    Unfinished word = {words[count - 1], 0};
    if (count == 1 && word.text[0] == '-') {
        offer(word, "--help", "list the commands");
        offer(word, "--version", "print the version");
        offer(word, "--generate", "print the man page or a shell's completion");
    }
    if (count == 2 && strcmp(words[0], "--generate") == 0)
        for (const char *const *kind = (const char *[]){"man", "bash", "zsh", "fish", NULL}; *kind; kind++)
            offer(word, *kind, NULL);
    for (; *commands; commands++) {
        if (count == 1 || (count == 2 && strcmp(words[0], "help") == 0))
            offer(word, (*commands)->name, (*commands)->summary);
        else if (strcmp(words[0], (*commands)->name) == 0)
            complete_arguments(*commands, count - 1, words + 1);
    }
}
