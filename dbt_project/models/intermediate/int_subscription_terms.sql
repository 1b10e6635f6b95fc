-- An id or a billing cycle says which subscription a term belongs to. For a single payment with neither, the dates do.
with recursive terms as (

    select
        *,
        subscription_id is null and not is_repeated as is_inferred,
        coalesce(starts_on < max({{ or_forever("paid_until") }}) over earlier, false) as overlaps_earlier
    from {{ ref("int_spell_terms") }}
    window earlier as (partition by learner_id order by term_number rows between unbounded preceding and 1 preceding)

),

-- Most learners pay for one thing at a time, and need no untangling.
tangled as (

    select
        *,
        row_number() over (partition by learner_id, plan, starts_on order by term_number) as place_at_start,
        row_number() over (partition by learner_id, plan, ends_on order by term_number) as place_at_end
    from terms
    where subscription_id is null and learner_id in (select learner_id from terms where overlaps_earlier)

),

-- A renewal starts as a term of its plan ends, and each term is renewed once.
renewals as (

    select
        later.learner_id,
        later.term_number,
        earlier.term_number as follows,
        abs((later.ends_on - later.starts_on) - (earlier.ends_on - earlier.starts_on)) <= 3 as is_same_length
    from tangled as later
    inner join tangled as earlier on later.learner_id = earlier.learner_id and later.plan = earlier.plan
    where later.is_inferred and earlier.is_inferred and earlier.renews
        and earlier.starts_on < later.starts_on
        and later.starts_on between earlier.paid_until - 3 and {{ last_day_to_renew("earlier.held_until", "true") }}
    {% set distance = "abs(later.starts_on - earlier.paid_until), abs(later.place_at_start - earlier.place_at_end)" %}
    qualify row_number() over (partition by later.learner_id, later.term_number order by {{ distance }}, earlier.term_number) = 1
        and row_number() over (partition by later.learner_id, earlier.term_number order by {{ distance }}, later.term_number) = 1

),

-- More seats or a better plan are charged pro rata, up to the end of the running term.
top_ups as (

    select learner_id, term_number, min(term_number) over (partition by learner_id, ends_on) as follows
    from tangled
    where renews and ends_on is not null
    qualify is_inferred and follows < term_number

),

-- A term that is renewed at its own length was a whole one, which only happened to end with another.
whole as (

    select learner_id, follows as term_number from renewals where is_same_length

),

links as (

    select learner_id, term_number, follows from renewals
    union all
    from top_ups anti join renewals using (learner_id, term_number) anti join whole using (learner_id, term_number)

),

chains as (

    select learner_id, term_number, contract_number as first_contract, is_inferred as is_chain_inferred
    from tangled
    anti join links using (learner_id, term_number)

    union all

    select links.learner_id, links.term_number, first_contract, is_chain_inferred
    from chains
    inner join links on chains.learner_id = links.learner_id and chains.term_number = links.follows

),

keyed as (

    select
        terms.* exclude (overlaps_earlier) replace (coalesce(is_chain_inferred, is_inferred) as is_inferred),
        case when subscription_id is null then coalesce(first_contract, if(is_repeated, contract_number, 0)) end as chain
    from terms
    left join chains using (learner_id, term_number)

),

{% set subscription = "learner_id, subscription_id, chain" %}
{% set in_order = "starts_on, paid_until desc nulls first, price desc, term_number" %}
marked as (

    select
        *,
        {{ follows_a_gap(subscription, in_order) }} as opens_subscription,
        max({{ or_forever("paid_until") }}) over earlier as covered_until,
        coalesce(renews and paid_until <= max(paid_until) over earlier, false) as is_top_up
    from keyed
    window earlier as (partition by {{ subscription }} order by {{ in_order }} rows between unbounded preceding and 1 preceding)

),

opened as (

    select
        *,
        last_value(case when opens_subscription then struct_pack(starts_on, rank := -price, term_number) end ignore nulls)
            over (partition by {{ subscription }} order by {{ in_order }}) as opening
    from marked

)

select
    * exclude (chain, opening),
    (dense_rank() over (partition by learner_id order by opening))::integer as subscription_number
from opened
