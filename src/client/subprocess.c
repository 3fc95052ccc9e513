#include "client/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "base/vec.h"
#include "client/timer.h"

/* Polling leaves SIGCHLD alone, and does not wait for a grandchild that keeps the pipe open. */
#define POLL_INTERVAL (10 * MILLISECOND)

struct subprocess {
    struct subprocess_options options;
    pid_t pid;
    int pipe;
    struct event *poll;
    int64_t deadline;
    struct text output;
    struct error failure; /* Set once it has been killed. */
};

static bool is_set_in(const char *const *variables, const char *variable)
{
    size_t name_and_sign = strcspn(variable, "=") + 1;
    for (; *variables; variables++)
        if (strncmp(*variables, variable, name_and_sign) == 0)
            return true;
    return false;
}

static const char **merge_environment(const char *const *extra)
{
    VEC(const char *) merged = { 0 };
    for (char **inherited = environ; *inherited; inherited++)
        if (!is_set_in(extra, *inherited))
            vec_push(&merged, *inherited);
    for (; *extra; extra++)
        if (!is_set_in(extra + 1, *extra))
            vec_push(&merged, *extra);
    vec_push(&merged, NULL);
    return merged.items;
}

/* Returns an errno value. */
static int spawn(pid_t *pid, const struct subprocess_options *options, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!options->shares_input)
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              (options->foreground ? 0 : POSIX_SPAWN_SETPGROUP));

    cleanup_free const char **environment = merge_environment(options->environment);
    int cause = posix_spawnp(pid, options->argv[0], &files, &attributes, (char *const *)options->argv,
                             (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static void destroy(struct subprocess *child)
{
    event_free(child->poll);
    close(child->pipe);
    text_free(&child->output);
    free(child);
}

static void send_kill(const struct subprocess *child)
{
    kill(child->options.foreground ? child->pid : -child->pid, SIGKILL);
}

static void collect_output(struct subprocess *child)
{
    char chunk[4096];
    for (ssize_t length; (length = read(child->pipe, chunk, sizeof(chunk))) > 0;) {
        if (child->output.length + (size_t)length > child->options.output_limit) {
            error_format(&child->failure, "printed more than %zu bytes", child->options.output_limit);
            return;
        }
        text_add_bytes(&child->output, chunk, (size_t)length);
    }
}

static void poll_child(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
    struct subprocess *child = context;
    int status = 0;
    bool running = waitpid(child->pid, &status, WNOHANG) == 0;
    collect_output(child);
    if (running) {
        if (clock_steady() >= child->deadline)
            error_format(&child->failure, "did not finish in %s", duration_format(child->options.time_limit).text);
        if (*child->failure.message)
            send_kill(child);
        timer_set(child->poll, POLL_INTERVAL);
        return;
    }
    if (!*child->failure.message && WIFSIGNALED(status))
        error_format(&child->failure, "was ended by signal %d", WTERMSIG(status));
    else if (!*child->failure.message && WEXITSTATUS(status) != 0)
        error_format(&child->failure, "exited with status %d", WEXITSTATUS(status));
    child->options.on_exit(child->options.context, text_string(&child->output),
                           string_or(child->failure.message, NULL));
    destroy(child);
}

struct subprocess *subprocess_start(struct event_base *loop, const struct subprocess_options *options,
                                    struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_format(err, "cannot be run: %s", strerror(errno));
        return NULL;
    }
    pid_t pid;
    int cause = spawn(&pid, options, ends[1]);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        error_format(err, "cannot be run: %s", strerror(cause));
        return NULL;
    }
    evutil_make_socket_nonblocking(ends[0]);
    struct subprocess *child = xmalloc(sizeof(*child));
    *child = (struct subprocess){ .options = *options,
                                  .pid = pid,
                                  .pipe = ends[0],
                                  .poll = evtimer_new(loop, poll_child, child),
                                  .deadline = options->time_limit ? clock_steady() + options->time_limit : NEVER };
    timer_set(child->poll, POLL_INTERVAL);
    return child;
}

void subprocess_kill(struct subprocess *child)
{
    if (!child)
        return;
    send_kill(child);
    waitpid(child->pid, NULL, 0);
    destroy(child);
}
