{#
    Builds each hash table from the right side of its join, since DuckDB cannot tell how many rows a spine has.
    The next model's first hook undoes it, even if this one fails.
#}
{% macro joins_as_written() %}
    {{ config(pre_hook="set disabled_optimizers = 'build_side_probe_side,join_order'") }}
{% endmacro %}
