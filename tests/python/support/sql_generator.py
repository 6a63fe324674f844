"""Random, well-typed expressions over the columns of `sql_table`.

A grammar maps a kind of value to its forms. `{kind}` in a form is filled with another expression.
pylance has CASE, intervals and dates as strings only within a call, so `coalesce` wraps them. The
forms avoid what docs/sql.md lists as differences.
"""

import re

LEAVES = {
    "int": "i8; i16; i32; i64; u8; u32; n; point.x; `Two words`; {whole}; {whole}",
    "whole": "0; 1; 2; 3; 7; 100; -1; -7",
    "small": "n; 0; 1; 2; 3; -1; -2",
    "divisor": "n; 2; 3; -7",
    "float": "f32; f64; f32; f64; {real}",
    "real": "0.0; 0.1; 0.5; 1.0; -1.5; 2.5; 1e3",
    "dec": "dec; dec; decimal(5,2) '12.35'; decimal(4,1) '-2.5'",
    "text": "s; large; dict; point.tag.name; digits; {word}; {word}",
    "word": "''; 'a'; 'b'; 'ab'; 'abc'; ','; ' '; 'é'; 'it''s'; '日本語'",
    "like": r"""
        '%'; ''; '_'; 'a%'; '%b'; '%b%'; 'a_c'; '_b%'; '%a%c'; '%_b_%'; 'A%'; 'h_LLO%'; '%\%'
        'a\_b'; 'a\\b'; '___'; '%e_b%'; '%ö%d'
    """,
    "regex": r"""
        'b'; '^a'; 'c$'; '[a-c]+'; '\d+'; '^\w+$'; '\s'; '(a)(b)?'; '(?i)abc'; 'e.b'; 'a|x'; '[^\w]'
        '\W'; 'é|本'
    """,
    "date": "d32; d32; d64; date '2026-07-01'; date '1970-01-01'",
    "time": "ts; secs; timestamp '2026-07-01 00:00:00'; timestamp(0) '2024-03-01 12:00:00'",
    "interval": """
        INTERVAL '1 day'; INTERVAL '-13 months'; INTERVAL '1 year 2 weeks'; INTERVAL '36 hours'
    """,
    "iso": "'2026-07-01'; '2024-02-29'; '1970-01-01'",
    "moment": "{date}; {time}; zoned",
    "part": "'year'; 'quarter'; 'month'; 'week'; 'day'; 'hour'; 'minute'; 'second'",
    "field": "{part}; 'dow'; 'doy'; 'isodow'; 'isoyear'; 'millisecond'",
    "op": "=; !=; <>; <; <=; >; >=",
    "not": "; NOT",
    "list": "ints; more; more; [1, 2]; grid[1]",
    "item": "n; 1; 2; 7",
    "words": "tags; string_to_array(s, ','); ['a', 'b']",
    "key": "'a'; 'a'; 's'; 'b'; 'n'; 't'; 'o'; '0'; '1'; 'a b'; s",
    "step": """
        .a; .t; .t; .o; .s; ."a b"; ["t"]; .*; [*]; [0]; [1]; [last]; [0, 2]; [last - 1]; .**
    """,
    "path": "'${step}'; '${step}{step}'; '${step}{step}{step}'; '$'; 'o{step}'",
    "json": "doc; doc; json_get(doc, {key})",
    "of_list": "array_length({list})",
    "of_json": "json_exists(doc, {path})",
    "bool": "b; c; i32 {op} {whole}; f32 {op} {real}; s {op} {word}; dict = {word}",
}

BRANCHES = {
    "int": """
        ({int} + {int}); ({int} - {int}); ({int} * {int}); ({int} / {divisor}); ({int} % {divisor})
        abs({small}); (-n); coalesce({int}, {int}); nullif({int}, {int}); greatest({int}, {int})
        least({int}, {int}, {int}); CAST(length({text}) AS int); strpos({text}, {word})
        date_part({field}, {moment}); ints[{small}]; CAST({int} AS bigint); CAST(digits AS int)
        TRY_CAST({text} AS int); TRY_CAST({int} AS tinyint); TRY_CAST({float} AS smallint)
        CAST({bool} AS int); abs(CAST({dec} AS bigint))
        coalesce(CASE WHEN {bool} THEN {int} WHEN {bool} THEN {int} ELSE {int} END)
        coalesce(CASE {int} WHEN {whole} THEN {int} WHEN {int} THEN {int} END)
        coalesce(CASE WHEN i16 <> 0 THEN {int} / i16 END)
    """,
    "float": """
        ({float} + {float}); ({float} - {int}); ({int} * {float}); ({float} / {divisor})
        ({float} % 2.5); abs({float}); floor({float}); ceil({float}); signum({float})
        round({float}); round({float}, 1); trunc({float}); sqrt(abs({float}))
        coalesce({float}, {float}); CAST(n + {int} AS double); CAST({float} AS float)
        CAST({dec} AS double); vector[{small}]; coalesce(CASE WHEN {bool} THEN {float} ELSE n END)
    """,
    "dec": """
        ({dec} + {dec}); ({dec} - n); ({dec} * n); ({dec} / {divisor}); abs({dec}); floor({dec})
        coalesce({dec}, {dec}); TRY_CAST({float} AS decimal(12,3))
    """,
    "text": """
        upper({text}); lower({text}); reverse({text}); btrim({text}); ltrim({text}, {word})
        rtrim({text}, {word}); ({text} || {text}); concat({text}, {text})
        concat_ws({word}, {text}, {text}); coalesce({text}, {word}); substr({text}, {small})
        substr({text}, {small}, 2); left({text}, {small}); right({text}, {small})
        lpad({text}, 5, {word}); rpad({text}, 2); replace({text}, {word}, {word})
        repeat({text}, {small}); tags[{small}]; split_part({text}, {word}, {divisor})
        regexp_replace({text}, {regex}, '-', 'g'); CAST({int} AS string); CAST({dec} AS string)
        CAST({moment} AS string); coalesce(CASE WHEN {bool} THEN concat({text}) ELSE s END)
    """,
    "date": """
        CAST({moment} AS date); coalesce({date}, d32); CAST(iso AS date); coalesce(d32 + {interval})
    """,
    "time": """
        date_trunc({part}, {time}); CAST({date} AS timestamp); coalesce({time}, ts)
        coalesce({time} - {interval})
    """,
    "list": """
        array_append({list}, {item}); array_prepend({item}, {list}); array_concat({list}, {list})
        array_distinct({list}); array_union({list}, {list}); array_intersect({list}, {list})
        array_except({list}, {list}); array_remove({list}, {item}); array_remove_all({list}, {item})
        array_remove_n({list}, {item}, {small}); array_replace({list}, {item}, {item})
        array_replace_all({list}, {item}, NULL); array_replace_n({list}, {item}, 0, {small})
        array_repeat({item}, {small}); array_resize({list}, 3, {item}); array_reverse({list})
        array_sort({list}); array_sort({list}, 'DESC', 'NULLS LAST'); array_compact({list})
        array_slice({list}, {small}, {small}); array_slice({list}, {small}, {small}, {divisor})
        array_pop_back({list}); array_pop_front({list}); flatten(make_array({list}, {list}))
        range({small}, {small}, {divisor}); generate_series({small}); make_array({item}, {item})
        array_transform({list}, x -> x % n); array_filter({list}, x -> x > {item})
        coalesce({list}, {list}); map_values(attrs); map_extract(attrs, {word})
    """,
    "words": """
        array_append({words}, {word}); array_sort({words}); array_distinct({words})
        array_remove({words}, {word}); array_union({words}, {words}); array_reverse({words})
        string_to_array(s, {word}, {word}); map_keys(attrs); array_filter({words}, w -> w < s)
    """,
    "of_list": """
        array_position({list}, {item}); array_positions({list}, {item}); cardinality({list})
        array_min({list}); array_max({words}); array_any_value({list}); array_sum({list})
        array_avg({list}); array_product({list}); array_has_any({list}, more); array_dims({list})
        array_has_all({list}, ints); array_to_string({list}, {word}); {list} {op} {list}
        array_join({words}, '-', '?'); array_any_match({list}, x -> x = {item}); empty({list})
        array_first({list}, x -> x > {item}); arrays_zip({list}, {words}); array_scale({list}, n)
        named_struct('l', {list}, 'w', {words}); make_map('k', {list}); array_normalize({list})
    """,
    "of_json": """
        json_get_string({json}, {key}); json_get_int({json}, {key}); json_get_float({json}, {key})
        json_get_bool({json}, {key}); json_extract({json}, {path}); json_extract(doc, {path})
        json_exists({json}, {path}); json_array_length({json}, {path})
        json_array_contains({json}, {path}, 'x'); json_array_contains(doc, {path}, {small})
    """,
    "bool": """
        ({bool} AND {bool}); ({bool} OR {bool}); (NOT {bool}); ({bool} AND {bool})
        ({bool} OR {bool}); (NOT {bool}); ({bool} AND {bool}); ({bool} OR {bool}); (NOT {bool})
        {bool} AND {bool} OR {bool}; {bool} OR NOT {bool} AND {bool}; (({bool}) IS {not} TRUE)
        (({bool}) IS {not} FALSE); (({bool}) IS {not} NULL); ({int} IS {not} NULL)
        ({text} IS {not} NULL); ({int} IS {not} DISTINCT FROM {int}); {int} {op} {int}
        {float} {op} {float}; {float} {op} {int}; odd {op} {float}; {dec} {op} {dec}
        {dec} {op} {int}; u64 {op} {int}; f16 {op} {real}; {text} {op} {text}; {date} {op} {date}
        {time} {op} {time}; zoned {op} {time}; {date} {op} {time}
        {int} {not} IN ({whole}, {whole}, point.x); {int} {not} IN ({whole}, NULL)
        {text} {not} IN ({word}, {word}, {word})
        {int} {not} IN ({whole}, 4, 5, 6, 8, 9, 10, 11, {whole})
        {float} {not} IN ({real}, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 9.0, {real})
        {int} {not} BETWEEN {int} AND {int}; {float} {not} BETWEEN {real} AND {real}
        {text} {not} BETWEEN {word} AND {word}; {date} {not} BETWEEN {date} AND {date}
        ({text} {not} LIKE {like}); ({text} {not} ILIKE {like}); regexp_like({text}, {regex})
        starts_with({text}, {word}); ends_with({text}, {word}); contains({text}, {word})
        coalesce({moment} {op} {iso}); coalesce(zoned {op} '2026-07-01 00:00:00')
        array_has(ints, {whole}); array_has_any(tags, [{word}, {word}])
    """,
}


def cases(text):
    """Splits at semicolons and line breaks."""
    return [case.strip() for case in re.split(r"[;\n]", text.strip())]


def generate(rng, kind, depth):
    branch = depth > 0 and kind in BRANCHES and rng.random() < 0.8
    form = rng.choice(cases((BRANCHES if branch else LEAVES)[kind]))
    return re.sub(r"\{(\w+)\}", lambda hole: generate(rng, hole[1], depth - 1), form)
