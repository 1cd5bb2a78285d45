/* Runs the kernels in a process of their own, for builds that Python cannot load.
 *
 * For each pass it reads the number of ports, and then arrays, each after its size in bytes: the
 * pass, its operations, weights, two scratches, arena, state, conditions and ports. It writes back
 * those from the arena on. Each is an allocation of its exact size, so a sanitizer sees any overrun.
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

void onset_run(const struct pass *pass);

#define MAX_ARRAYS 32
enum { PASS, OPS, WEIGHTS, SCRATCH, SECOND_SCRATCH, ARENA, STATE, CONDITIONS, PORTS };

int main(void) {
    for (int64_t ports; fread(&ports, sizeof ports, 1, stdin); fflush(stdout)) {
        float *arrays[MAX_ARRAYS] = {0};
        int64_t sizes[MAX_ARRAYS];
        for (int i = 0; i < PORTS + ports; i++) {
            if (!fread(&sizes[i], sizeof sizes[i], 1, stdin)) return 1;
            arrays[i] = malloc(sizes[i]);
            if (sizes[i] && !fread(arrays[i], sizes[i], 1, stdin)) return 1;
        }
        struct pass *pass = (struct pass *)arrays[PASS];
        pass->ops = (struct op *)arrays[OPS];
        pass->weights = arrays[WEIGHTS];
        pass->state = arrays[STATE];
        pass->arena = arrays[ARENA];
        pass->scratch[0] = arrays[SCRATCH];
        pass->scratch[1] = arrays[SECOND_SCRATCH];
        pass->conditions = arrays[CONDITIONS];
        pass->ports = arrays + PORTS;
        onset_run(pass);
        for (int i = 0; i < PORTS + ports; i++) {
            if (i >= ARENA) fwrite(arrays[i], 1, sizes[i], stdout);
            free(arrays[i]);
        }
    }
    return 0;
}
