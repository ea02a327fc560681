//! Quotes, numbers and dates.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::text_files::with_metadata;
use super::*;

#[test]
fn csv_columns_have_one_type_and_join_by_id() {
    let csv =
        "id,zip,n,ok,big,note\n12,12,NA,TRUE,1,\"a \"\"b\"\"\"\n007,007,1.5,false,99999999999999999999,\n9,1,2,,1,x\n";
    let expected = [
        json!({"zip": "007", "n": 1.5, "ok": false, "big": "99999999999999999999"}),
        json!({"zip": "12", "ok": true, "big": "1", "note": "a \"b\""}),
    ];
    for separator in [",", ";", "\t", "|"] {
        for (csv, ids) in saved_forms(&csv.replace(',', separator)).iter().zip(saved_forms("007\n12\n")) {
            assert_eq!(with_metadata("m.csv", csv, Some(&ids)).unwrap().metadata.unwrap(), expected);
        }
    }
}

/// The values of a column with these cells, and the notes.
fn column(cells: &[&str], options: Options) -> Result<(Value, String)> {
    let table: String = cells.iter().map(|cell| format!("a;{cell}\n")).collect();
    let texts = texts_with("c.csv", format!("text;x\n{table}"), &options)?;
    Ok((texts.into_iter().map(|mut text| text.metadata.remove("x")).collect(), options.notes.take().concat()))
}

#[test]
fn numbers_and_dates_as_spreadsheets_write_them() {
    for (cells, expected) in [
        (&["1,234.5", "2,000", "-.5", "−3"][..], json!([1234.5, 2000, -0.5, -3])),
        (&["1.234,5", "2.000", "0,25", "1\u{a0}000"], json!([1234.5, 2000, 0.25, 1000])),
        (&["(19.99)", "2.5-"], json!([-19.99, -2.5])),
        (&["1.234", "2.000"], json!([1.234, 2.0])),
        (&["192.168.100.200", "10.100.100.100"], json!(["192.168.100.200", "10.100.100.100"])),
        (&["1.2.10", "612 345 678"], json!(["1.2.10", "612 345 678"])),
        (&["01/02/2024", "31/01/2024", "NA"], json!(["2024-02-01", "2024-01-31", null])),
        (&["1/2/24", "1/31/24 9:05 PM"], json!(["2024-01-02", "2024-01-31T21:05:00"])),
        (&["31.01.2024", "01.02.24", "2024/1/5"], json!(["2024-01-31", "2024-02-01", "2024-01-05"])),
        (&["31 Jan 2024", "March 5, 2024", "5-Mar-24"], json!(["2024-01-31", "2024-03-05", "2024-03-05"])),
        (&["2024-01-31 10:00:00", "01/01/2024"], json!(["2024-01-31 10:00:00", "2024-01-01"])),
    ] {
        assert_eq!(column(cells, Options::default()).unwrap().0, expected);
    }
}

#[test]
fn an_odd_cell_is_named_and_spoils_no_other() {
    for (cells, expected, note) in [
        (&["2.5", "#DIV/0!", "#REF!"][..], json!([2.5, "#DIV/0!", "#REF!"]), "line 3: \"#DIV/0!\" in column \"x\""),
        (&["1", "2", "unknown"], json!([1, 2, "unknown"]), "line 4: \"unknown\""),
        (&["31/01/2024", "30/02/2024"], json!(["2024-01-31", "30/02/2024"]), "line 3: \"30/02/2024\""),
        (&["1", "2", "A12"], json!(["1", "2", "A12"]), "line 4: \"A12\" is not a number, so all of column"),
        (&["Emma", "1984", "Dune"], json!(["Emma", "1984", "Dune"]), ""),
    ] {
        let (values, notes) = column(cells, Options::default()).unwrap();
        assert_eq!(values, expected);
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{notes}");
    }
}

#[test]
fn what_could_mean_two_things_needs_an_option() {
    let plain = Options::default;
    needs(column(&["01/02/2024"], plain()), Choice::DateOrder, "line 2: \"01/02/2024\" in column \"x\" is ambiguous");
    needs(column(&["31/01/2024", "01/31/2024"], plain()), Choice::DateOrder, "not written like line 3");
    needs(column(&["1,234"], plain()), Choice::DecimalMark, "\"1,234\"");
    needs(column(&["1.5", "2,5"], plain()), Choice::DecimalMark, "not written like");
    needs(texts("c.csv", "text;a;b\nx;1.234;2,5"), Choice::DecimalMark, "\"1.234\"");
    let american = Options { date_order: Some(DateOrder::MonthFirst), ..plain() };
    assert_eq!(column(&["01/02/2024"], american).unwrap().0, json!(["2024-01-02"]));
    let german = Options { decimal_mark: Some(DecimalMark::Comma), ..plain() };
    assert_eq!(column(&["1,234", "1.234"], german).unwrap().0, json!([1.234, 1234]));
}

#[test]
fn a_stray_quote_merges_no_rows() {
    let rows = [["1", "\"Open quote"], ["2", "plain row"], ["3", "a 12\" record"]];
    let lines = rows.map(|row| row.join("\t")).join("\n");
    for header in ["", "id\ttext\n"] {
        assert_eq!(texts("c.tsv", format!("{header}{lines}")).unwrap(), rows);
        assert_eq!(texts("c.tsv", format!("{header}1\t\"a\nb\"\n2\tc")).unwrap(), [["1", "a\nb"], ["2", "c"]]);
    }
    assert_eq!(texts("c.tsv", "text\n\"Open, quote\nplain, row\na 12\" record").unwrap().len(), 3);
    needs(texts("c.csv", format!("id,text\n{}", lines.replace('\t', ","))), Choice::Quotes, "line 2: a cell opens");
    needs(texts("c.csv", "id,text\n1,\"a\n2,b"), Choice::Quotes, "line 2: a cell opens");

    let either = "id\ttext\n1\t\"a\n2\tb\"";
    needs(texts("c.tsv", either), Choice::Quotes, "line 2");
    for (quotes, count) in [(Quotes::Enclose, 1), (Quotes::Literal, 2)] {
        assert_eq!(
            texts_with("c.tsv", either, &Options { quotes: Some(quotes), ..Options::default() }).unwrap().len(),
            count
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn unquoted_tsv_keeps_its_rows_or_is_refused(cells in prop::collection::vec("[a\", ]{0,4}", 1..6)) {
        let lines: String = cells.iter().zip(1..).map(|(cell, id)| format!("{id}\t{cell}\n")).collect();
        match texts("c.tsv", format!("id\ttext\n{lines}")) {
            Ok(read) => prop_assert_eq!(read.len(), cells.len()),
            refusal => needs(refusal, Choice::Quotes, "line"),
        }
    }

    #[test]
    fn quoted_tables_give_their_cells_or_are_refused(
        cells in prop::collection::vec("a[a\",\t\n]{0,4}a", 1..6),
        (name, separator) in prop::sample::select(vec![("c.csv", b','), ("c.tsv", b'\t')]),
    ) {
        let rows: Vec<[String; 2]> = cells.into_iter().zip(1..).map(|(cell, id)| [id.to_string(), cell]).collect();
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["id", "text"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        match texts(name, writer.into_inner().unwrap()) {
            Ok(read) => prop_assert_eq!(read, rows),
            refusal => needs(refusal, Choice::Quotes, "could enclose one cell"),
        }
    }
}
