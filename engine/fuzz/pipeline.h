#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <deque>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/fuzz/worker.h"
#include "tracer/base/cores.h"
#include "tracer/base/interrupt.h"

namespace branchfuzz {

/// Runs jobs through three stages, with one token for each worker:
///
///   `next(job)`          one at a time; returns false when there are no more
///   `work(worker, job)`  in parallel, on the worker's core
///   `finish(job)`        one at a time, in any order
///
/// A job whose work throws is still finished, so that what it had found is kept. The campaign then
/// stops, and the exception is thrown from here unless it was an interruption.
template <typename Job, typename Next, typename Work, typename Finish>
void run_pipeline(std::deque<Worker>& workers, Progress& progress, Next next, Work work,
                  Finish finish) {
    struct Token {
        Worker* worker;
        Job job{};
        std::exception_ptr failure{};
    };
    std::deque<Token> tokens;
    std::vector<Token*> idle;
    idle.reserve(workers.size());
    for (Worker& worker : workers) idle.push_back(&tokens.emplace_back(Token{&worker}));
    std::mutex idle_mutex;

    const auto take = [&](tbb::flow_control& control) {
        // The token that was given back last is this thread's, which is on the right core already.
        const std::scoped_lock held(idle_mutex);
        Token* token = idle.back();
        token->job = {};
        if (progress.is_stopped() || !next(token->job)) {
            control.stop();
        } else {
            idle.pop_back();
        }
        return token;
    };
    const auto perform = [&](Token* token) {
        try {
            pin_thread(token->worker->core());
            work(*token->worker, token->job);
        } catch (const Interrupted&) {
            progress.stop();
        } catch (...) {
            token->failure = std::current_exception();
            progress.stop();
        }
        return token;
    };
    const auto give_back = [&](Token* token) {
        finish(token->job);
        const std::scoped_lock held(idle_mutex);
        idle.push_back(token);
    };

    // Tokens block on their targets, so there is a thread for each, however many cores there are.
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers.size());
    tbb::task_arena(static_cast<int>(workers.size())).execute([&] {
        using tbb::filter_mode;
        tbb::parallel_pipeline(
            workers.size(),
            tbb::make_filter<void, Token*>(filter_mode::serial_out_of_order, take) &
                tbb::make_filter<Token*, Token*>(filter_mode::parallel, perform) &
                tbb::make_filter<Token*, void>(filter_mode::serial_out_of_order, give_back));
    });
    for (const Token& token : tokens) {
        if (token.failure) std::rethrow_exception(token.failure);
    }
}

}  // namespace branchfuzz
