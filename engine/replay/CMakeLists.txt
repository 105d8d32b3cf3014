add_component(replay
    SOURCES address_plan.cpp
            call_views.cpp
            comparison.cpp
            conversation_view.cpp
            instruction_walker.cpp
            labels.cpp
            last_branches.cpp
            listings.cpp
            loop_folding.cpp
            output.cpp
            perf_export.cpp
            replay.cpp
            stack_listing.cpp
            stopwatch.cpp
            text_view.cpp
            triage.cpp
            triage_reports.cpp
    USES crash
    LIBRARIES TBB::tbb)
