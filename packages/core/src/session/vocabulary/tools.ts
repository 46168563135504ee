/**
 * The tools of the main agents and MCP servers, by what they can do to files. Names match in any letter case
 * and with any punctuation between their words, so `write_file` is also `WriteFile`.
 */
import { wordOf, wordTable } from "./words.ts";

export interface Tool {
  /** A tool that reads changes no file. One that delegates hands work to a subagent, which may do anything. */
  kind: "read" | "write" | "shell" | "delegate";
  /** The params that name its files, where they are not just `pathParams`. */
  pathParams?: readonly string[];
  /** Its params hold a patch, which names the files. */
  takesPatch?: true;
  /** Its `action` or `command` param may say that it only reads. */
  hasActions?: true;
}

const names = (text: string): string[] => text.trim().split(/\s+/).map(wordOf);

/** Params that say where a file goes, and that no tool uses for anything but a path. */
const destinationPaths =
  "destination destination_path destination_file dest_path dst_path to_path new_path new_file_path target_path";

/** Params that hold a path, a list of paths, or objects that have such params themselves. */
export const pathParams = names(`
  path file_path notebook_path file filename target_file target_notebook relative_path absolute_path
  relative_workspace_path path_in_project dir_path paths file_paths files edits replacements operation
  ${destinationPaths}`);

const sources = names("source source_path source_file src src_path from from_path old_path old_file_path");
const destinations = names(`${destinationPaths} dest dst to target target_file new_name`);

/** Params that hold what a shell tool runs. The likeliest comes first. */
export const commandParams = names("command cmd commands command_line chars keystrokes code script input");

/** Values of `action` or `command` with which an editor tool only reads. Any other may write. */
export const readingActions = new Set(names("read view list"));

/** Tools whose names say what they do, whichever server or namespace offers them. */
export const tools = wordTable<Tool>([
  [
    { kind: "write", hasActions: true },
    "file_edit file_editor text_editor str_replace_editor str_replace_based_edit_tool",
  ],
  [
    { kind: "write" },
    `write edit multi_edit notebook_edit write_file edit_file create_file delete_file remove_file append_file
    save_file update_file modify_file file_write file_delete write_text_file create_text_file create_new_file
    create_directory delete_directory write_to_file append_to_file replace_in_file replace_file_content
    replace_text_in_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file insert_content
    search_and_replace search_replace str_replace edit_block edit_notebook edit_notebook_file fs_write fs_append
    create_or_update_file push_files replace_symbol_body insert_after_symbol insert_before_symbol replace_regex
    replace_content replace_lines multi_replace_file_content write_files edit_files delete_files undo_edit
    create_folder make_directory remove_directory`,
  ],
  [{ kind: "write", takesPatch: true }, "apply_patch apply_diff patch_file"],
  [{ kind: "write", pathParams: [...pathParams, ...sources, ...destinations] }, "move_file rename_file"],
  [{ kind: "write", pathParams: destinations }, "copy_file"],
  [
    { kind: "shell" },
    `bash sh zsh powershell pwsh shell terminal exec shell_command local_shell container.exec exec_command
    unified_exec write_stdin bash_command execute_bash run_bash run_shell run_command run_shell_command
    execute_command execute_shell_command run_in_terminal run_terminal_cmd run_terminal_command
    execute_terminal_command terminal_open terminal_send start_process interact_with_process run_code
    execute_code code_execution bash_code_execution code_interpreter execute_ipython_cell run_python python
    python_repl python_repl_ast python_interpreter js_repl`,
  ],
  [
    { kind: "read" },
    `read_file read_text_file read_media_file read_multiple_files read_many_files read_image view_file view_image
    file_read fs_read notebook_read get_file_info get_file_contents list_dir list_files list_directory
    list_directory_with_sizes list_allowed_directories directory_tree search_files search_file_content search_code
    file_search grep_search grep_files glob_file_search codebase_search semantic_search find_file find_symbol
    list_code_definition_names web_search web_search_preview google_web_search web_fetch git_status git_diff
    git_log git_show sequential_thinking find_by_name read_lints search_for_pattern get_symbols_overview
    find_referencing_symbols read grep glob ls`,
  ],
]);

/**
 * Tools that are built into an agent, under names too general to mean the same anywhere else: the
 * `send_message` of a chat server is not the one with which an agent talks to its subagent. They match only
 * without a prefix.
 */
export const builtInTools = wordTable<Tool>([
  [{ kind: "write" }, "replace create delete"],
  [{ kind: "write", takesPatch: true }, "patch"],
  [{ kind: "shell" }, "monitor"],
  [{ kind: "delegate" }, "task agent subagent subagent_fork spawn_agent new_task workflow"],
  [
    { kind: "read" },
    `search view list think finish final_answer todo_write todo_read write_todos update_todo_list update_plan task_tracker task_create
    task_update task_get task_list task_output task_stop mark_task_complete attempt_completion ask_user_question
    ask_followup_question request_user_input enter_plan_mode exit_plan_mode tool_search skill bash_output
    kill_shell job_list job_output job_kill wait_agent close_agent interrupt_agent list_agents
    list_mcp_resources list_mcp_resource_templates read_mcp_resource`,
  ],
]);

const hookNames = wordTable([["Bash", "exec_command shell shell_command local_shell"]]);

/** A tool's name as Codex's hook gives it, which for a shell is not the name in Codex's log. */
export const hookNameOf = (tool: string): string => hookNames.get(wordOf(tool)) ?? tool;
