{% set grace = setting("grace_days") %}

with terms as (

    select * from {{ ref("int_subscription_terms") }}

),

subscriptions as (

    select
        learner_id,
        subscription_number,
        bool_and(is_inferred) as is_inferred,
        bool_or(renews and ends_on is not null) as is_recurring,
        min(starts_on) as starts_on,
        max({{ or_forever("held_until") }}) as held_until,
        any_value(struct_pack(plan, price, paid_until)) filter (opens_subscription) as first_term,
        arg_max(struct_pack(plan, price, starts_on), term_number) filter (not is_top_up) as last_term
    from terms
    group by learner_id, subscription_number

),

-- A subscription that begins in another's last term, or in the grace period after it, takes over from it.
-- A payment on the same plan or a dearer one does so at once. Otherwise both run until the old one ends.
handovers as (

    select
        old.learner_id,
        old.subscription_number,
        min(case
            when old.is_inferred and new.is_inferred
                and (new.first_term.plan = old.last_term.plan or coalesce(new.first_term.price >= old.last_term.price, true))
                then new.starts_on
            else greatest(new.starts_on, old.held_until)
        end) as handed_over_on
    from subscriptions as old
    inner join subscriptions as new on old.learner_id = new.learner_id and old.subscription_number < new.subscription_number
    where new.starts_on between old.last_term.starts_on and old.held_until + {{ grace }}
        and {{ or_forever("new.first_term.paid_until") }} > old.held_until
        and (new.is_recurring or new.first_term.paid_until is null)
    group by old.learner_id, old.subscription_number

),

spans as (

    select *, least(held_until, handed_over_on) as runs_until
    from subscriptions
    left join handovers using (learner_id, subscription_number)

),

beside as (

    select terms.learner_id, term_number, max(older.runs_until) as older_until
    from terms
    inner join spans as older on terms.learner_id = older.learner_id and terms.subscription_number > older.subscription_number
    where older.is_recurring and terms.starts_on < older.runs_until
    group by terms.learner_id, term_number

),

placed as (

    select
        terms.*,
        handed_over_on,
        min(case when not is_top_up then starts_on end) over later as renewed_on,
        case
            when is_top_up then null
            when older_until is null then known_on
            -- An add-on that long outlives the older subscription takes its place, once that is known to be gone.
            when {{ or_forever("paid_until") }} > older_until + 31 and older_until + {{ grace }} < {{ as_of() }}
                then older_until + {{ grace }}
        end as leads_from
    from terms
    left join handovers using (learner_id, subscription_number)
    left join beside using (learner_id, term_number)
    window later as (
        partition by learner_id, subscription_number order by starts_on range between interval 1 day following and unbounded following
    )

)

select
    learner_id,
    cohort,
    term_number,
    spell_number,
    subscription_id,
    subscription_number,
    plan,
    starts_on,
    ends_on,
    price,
    refunded,
    credited,
    cycle_months,
    renews,
    auto_renew,
    auto_renew_now,
    cancel_requested_on,
    ended_on,
    paid_until,
    paused_on,
    held_until,
    known_on,
    leads_from,
    leads_from is null as is_addon,
    is_top_up,
    is_repeated,
    case
        when is_top_up and paid_until < covered_until then paid_until
        when coalesce(renewed_on, handed_over_on) is not null then coalesce(renewed_on, handed_over_on)
        when {{ last_day_to_renew("held_until", "renews") }} < {{ as_of() }} then held_until
    end as counts_until
from placed
