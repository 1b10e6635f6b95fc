{#
    A setting, or a fact about the input such as the as-of day. Call this in place of var().

    The value is that of --vars, which is how learnloop passes it. Under plain dbt it is that of the home's last run.
    Parsing and unit tests take the default in dbt_project.yml.
    Macros name their package when they call one another, so that a team's project can call them too.
#}
{% macro setting(name) %}
    {% if not execute or model.resource_type == "unit_test" or name in invocation_args_dict.get("vars", {}) %}
        {{ return(var(name, none)) }}
    {% endif %}
    {% set file = env_var("LEARNLOOP_HOME", "../.learnloop") ~ "/dbt/vars.json" %}
    {% set found = run_query("select content from read_text('" ~ file | replace("'", "''") ~ "')") %}
    {% if not found.rows %}
        {{ exceptions.raise_compiler_error("There is no " ~ file ~ ", so set LEARNLOOP_HOME to a home that has had a run.") }}
    {% endif %}
    {{ return(fromjson(found.rows[0][0])[name]) }}
{% endmacro %}
