/* The library's entry points: run one pass of a program, on one thread or two. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels.h"

#define EXPORT __attribute__((visibility("default")))
#define SPINS_BEFORE_YIELDING 20000

static kernel *const kernels[] = {
    [INPUT] = copy_in,   [OUTPUT] = copy_out, [CONV] = conv,           [DEPTHWISE] = depthwise,
    [MIXDOWN] = mixdown, [NORM] = norm,       [ATTENTION] = attention, [SPLINE] = spline,
    [REFLECT] = reflect, [INSTANCE_NORM] = instance_norm,
};

static int64_t tasks_of(const struct op *op, const struct pass *pass) {
    struct sequence y = output_of(op, pass);
    if (y.start == y.end) return 0;
    if (op->kind == CONV) return conv_tasks(op, pass);
    if (op->kind == INSTANCE_NORM) return instance_norm_tasks(op, pass);
    return op->kind == ATTENTION ? op->heads : ceil_div(y.end - y.start, op->block);
}

/* Puts the last pass's tail in front of the new steps, and keeps this pass's for the next. */
static void carry_tail(const struct op *op, const struct pass *pass) {
    struct sequence y = output_of(op, pass);
    size_t bytes = op->tail * op->stride * sizeof(float);
    if (y.start) memcpy(step_at(&y, y.start - op->tail), pass->state + op->state, bytes);
    if (!pass->is_last) memcpy(pass->state + op->state, step_at(&y, y.end - op->tail), bytes);
}

/* Threads take tasks as they become free, and an operation opens when the one before has ended.
 * A thread that waits holds nothing, so if it loses its core the other goes on alone. */
struct team {
    const struct pass *pass;
    _Alignas(64) _Atomic int64_t next; /* The open operation << 32 | its next task. */
    _Atomic int64_t unfinished;        /* Tasks of the open operation. */
};

static void open_from(struct team *team, int64_t index) {
    const struct pass *pass = team->pass;
    int64_t tasks = 0;
    while (index < pass->count && !(tasks = tasks_of(&pass->ops[index], pass)))
        carry_tail(&pass->ops[index++], pass);
    team->unfinished = tasks;
    team->next = index << 32;
}

static void work(struct team *team, float *scratch) {
    const struct pass *pass = team->pass;
    for (int64_t next = team->next; next >> 32 < pass->count; next = team->next) {
        int64_t index = next >> 32, task = next & UINT32_MAX;
        const struct op *op = &pass->ops[index];
        if (task == tasks_of(op, pass)) {
            for (int spins = 0; team->next == next; spins++)
                if (spins > SPINS_BEFORE_YIELDING) sched_yield(), spins = 0;
        } else if (atomic_compare_exchange_weak(&team->next, &next, next + 1)) {
            kernels[op->kind](op, pass, task, scratch);
            if (--team->unfinished) continue;
            carry_tail(op, pass);
            open_from(team, index + 1);
        }
    }
}

static void *help(void *team) {
    work(team, ((struct team *)team)->pass->scratch[1]);
    return NULL;
}

EXPORT void onset_run(const struct pass *pass) {
    struct team team = {.pass = pass};
    open_from(&team, pass->first);
    pthread_t helper;
    int has_helper = pass->threads > 1 && !pthread_create(&helper, NULL, help, &team);
    work(&team, pass->scratch[0]);
    if (has_helper) pthread_join(helper, NULL);
}

/* Whether this CPU has the instructions of this build. It is compiled without them. */
#ifdef __x86_64__
__attribute__((target("arch=x86-64")))
#endif
EXPORT int onset_is_supported(void) {
#if defined(__AVX512F__)
    return __builtin_cpu_supports("avx512f");
#elif defined(__AVX2__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return 1;
#endif
}
