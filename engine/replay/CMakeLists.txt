add_component(replay
    SOURCES address_plan.cpp
            baseline.cpp
            baseline_files.cpp
            call_views.cpp
            cause_view.cpp
            comparison.cpp
            conditions.cpp
            conversation_view.cpp
            html_view.cpp
            json_view.cpp
            labels.cpp
            last_branches.cpp
            listings.cpp
            loop_folding.cpp
            output.cpp
            perf_export.cpp
            record_json.cpp
            replay.cpp
            stack_listing.cpp
            stopwatch.cpp
            summary.cpp
            tenet_states.cpp
            tenet_view.cpp
            triage.cpp
            triage_reports.cpp
            triage_sarif.cpp
    USES cause status
    LIBRARIES TBB::tbb)
