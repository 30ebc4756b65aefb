/* A C program that starts Python once, and then calls statkern from its own threads.
 * docs/embedding.md shows how to build it. */
#include <statkern.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, SHARE = 1000000 };

static const stk_api *stk;
static double readings[THREADS][SHARE];
static stk_moments parts[THREADS];

static void check(int code) {
    if (code == STK_OK) return;
    fprintf(stderr, "statkern: %s\n", stk->error_message(code));
    exit(1);
}

static void *summarise_share(void *number) {
    check(stk->moments_update(&parts[(size_t)number], readings[(size_t)number], NULL, SHARE));
    return NULL;
}

static void show_moments(void) {
    pthread_t threads[THREADS];
    stk_moments total = {{0}};
    stk_statistics statistics;
    for (size_t t = 0; t < THREADS; t++) {
        for (int i = 0; i < SHARE; i++) readings[t][i] = 1e9 + (double)t;
        if (pthread_create(&threads[t], NULL, summarise_share, (void *)t)) exit(1);
    }
    for (size_t t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        check(stk->moments_merge(&total, &parts[t]));
    }
    check(stk->moments_read(&total, 0, &statistics));
    printf("mean %.1f, variance %.6f\n", statistics.mean, statistics.variance);
}

static void show_points(void) {
    const float points[][2] = {{0, 0}, {0, 2}, {9, 0}, {9, 4}}, query[] = {6, 4};
    stk_matrix rows = {points, 4, 2, STK_FLOAT32}, queries = {query, 1, 2, STK_FLOAT32};
    stk_index *index;
    double distances[2], centres[] = {1, 1, 8, 1};
    int64_t nearest[2];
    int32_t labels[4];
    check(stk->knn_open(&rows, STK_EUCLIDEAN, 1, 2, &index));
    check(stk->knn_search(index, &queries, 2, distances, nearest));
    stk->knn_close(index);
    printf("rows %d and %d, at %g and %g\n", (int)nearest[0], (int)nearest[1], distances[0], distances[1]);
    check(stk->kmeans_step(&rows, NULL, centres, 2, labels, centres, NULL));
    printf("centres (%g, %g) and (%g, %g)\n", centres[0], centres[1], centres[2], centres[3]);
}

static void show_functions(void) {
    const double counts[] = {2, 1, 1}, a = 2, b = 3, x = 0.5;
    double nats, log_beta, mass;
    check(stk->entropy(counts, 3, &nats));
    check(stk->betaln(&a, &b, 1, &log_beta));
    check(stk->betainc(&a, &b, &x, 1, &mass));
    printf("entropy %.6f, betaln %.6f, betainc %.6f\n", nats, log_beta, mass);
}

int main(void) {
    Py_Initialize();
    stk = stk_import();
    if (!stk) {
        PyErr_Print();
        return 1;
    }
    PyThreadState *python = PyEval_SaveThread();
    show_moments();
    show_points();
    show_functions();
    PyEval_RestoreThread(python);
    return Py_FinalizeEx() != 0;
}
