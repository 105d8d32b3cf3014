add_component(cli
    SOURCES afl_variables.cpp
            agent_doctor.cpp
            agent_options.cpp
            arguments.cpp
            cmin_verb.cpp
            command_line.cpp
            corpus_runs.cpp
            cov_findings.cpp
            cov_options.cpp
            cov_study.cpp
            cov_verb.cpp
            debug_verb.cpp
            diagnosis.cpp
            diagnosis_text.cpp
            doctor_verb.cpp
            examiner_tracers.cpp
            function_options.cpp
            fuzz_options.cpp
            fuzz_verb.cpp
            known_errors.cpp
            outputs.cpp
            quantities.cpp
            recording_options.cpp
            remote_loop.cpp
            replay_sources.cpp
            replay_verb.cpp
            resumption.cpp
            schedule_option.cpp
            server_inputs.cpp
            status_verb.cpp
            suggestion.cpp
            target.cpp
            target_history.cpp
            target_key.cpp
            target_options.cpp
            target_plan.cpp
            target_settings.cpp
            target_study.cpp
            target_trial.cpp
            tmin_verb.cpp
            tracer_choice.cpp
            triage_verb.cpp
    USES capture debug function fuzz replay coverage sources
    LIBRARIES CLI11::CLI11)

add_executable(branchfuzz main.cpp)
target_link_libraries(branchfuzz PRIVATE branchfuzz_cli)
add_dependencies(branchfuzz branchfuzz-guard branchfuzz-harness branchfuzz-mutator branchfuzz-pdb
                 branchfuzz-probe branchfuzz-runtime branchfuzz-warden)
set_target_properties(branchfuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
