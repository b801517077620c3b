//! What operators ask of the store.

use super::*;

on_every_store!(
    players_are_found_by_any_part_of_their_present_names,
    players_and_results_are_paged_through_once_each,
    each_void_of_a_result_is_stored_once_and_in_order,
    trends_add_up_and_expire,
    the_audit_log_is_filtered_and_forgets_deleted_players,
    every_version_of_the_rules_is_kept,
);

async fn players_are_found_by_any_part_of_their_present_names(mut subject: Subject) {
    subject.populate().await;
    let account = Identity { kind: IdentityKind::Password, subject: "joanna".into() };
    let rename = |player, text: &'static str| {
        move |store: &mut dyn Store| {
            store
                .set_display_name(player, &DisplayName { text: Some(text.into()), is_fixed: false })
        }
    };
    let linked = account.clone();
    subject
        .ok(move |store| store.link(&linked, &Account { player: ANN, password_hash: None }))
        .await;
    subject.ok(rename(ANN, "JoAnna")).await;
    subject.ok(rename(BOB, "Anna")).await;
    let find = async |subject: &mut Subject, part: &'static str| {
        subject.ok(move |store| store.players_named(part, 9)).await
    };
    assert_eq!(find(&mut subject, "anna").await, [BOB, ANN]);
    assert_eq!(find(&mut subject, "oan").await, [ANN]);
    assert_eq!(find(&mut subject, "a%").await, []);

    subject.ok(rename(ANN, "Stra\u{df}e \u{9f8d}")).await;
    for part in ["oan", "strasse", "\u{9f8d}"] {
        assert_eq!(find(&mut subject, part).await, [ANN], "{part}");
    }
    subject.ok(move |store| store.unlink(ANN, &account)).await;
    subject.ok(|store| store.delete_accounts(&[BOB])).await;
    assert_eq!(find(&mut subject, "ann").await, []);
}

async fn players_and_results_are_paged_through_once_each(mut subject: Subject) {
    subject.populate().await;
    for (after, expected) in [(None, vec![BOB]), (Some(BOB), vec![ANN]), (Some(ANN), vec![])] {
        assert_eq!(subject.ok(move |store| store.players_after(after, 1)).await, expected);
    }
    let stored = subject.ok(|store| store.stored_players(&[ANN, PlayerId(9), BOB])).await;
    assert_eq!(
        Vec::from_iter(stored.iter().map(|own| own.identities[0].identity.clone())),
        [guest(ANN), guest(BOB)]
    );
    subject.play(10).await;
    subject.play(20).await;
    for (id, expected) in
        [(None, vec![10]), (Some(10), vec![20]), (Some(20), vec![]), (Some(u64::MAX), vec![])]
    {
        let page = subject
            .ok(move |store| store.results(Results::After { id: id.map(MatchId), limit: 1 }))
            .await;
        assert_eq!(Vec::from_iter(page.iter().map(|own| own.first.id.0)), expected);
        assert!(page.iter().all(|own| own.details.as_ref().unwrap().reports == [[1, 2]]));
    }
    let [ann, bob] = [ticket(31, ANN), ticket(32, BOB)].map(Change::OpenTicket);
    subject.commit([ann]).await.unwrap();
    assert_eq!(subject.ok(|store| store.players_engaged_in(31)).await, [ANN]);
    subject.commit([bob, claiming(30)]).await.unwrap();
    assert_eq!(subject.ok(|store| store.running_match(MatchId(30))).await, Some(duel(30)));
}

async fn each_void_of_a_result_is_stored_once_and_in_order(mut subject: Subject) {
    subject.populate().await;
    let sheet = Box::new(judging::Scoresheet::new(&duel(10), Timestamp(0)));
    let correction = |id, number, cause| {
        let seats =
            vec![(Outcome::Void, Rating::saturating(1600.0), Rating::saturating(1583.75), None); 2];
        let verdict = Verdict::unranked(Ending::Aborted);
        Box::new(Correction {
            id: MatchId(id),
            number,
            cause,
            at: Timestamp(50),
            verdict,
            seats,
            statistics: result(id).statistics,
        })
    };
    let nth_void = |id, number| Change::Void {
        correction: correction(id, number, CorrectionCause::Voided),
        ratings: vec![],
    };
    let void = |id| nth_void(id, 1);
    let correct = |id| Change::Correct {
        correction: correction(id, 0, CorrectionCause::LateResult),
        ratings: vec![],
        sheet: sheet.clone(),
    };
    for id in [10, 20] {
        let [ann, bob] = [ticket(id + 1, ANN), ticket(id + 2, BOB)].map(Change::OpenTicket);
        let end = Change::EndMatch {
            result: result(id).into(),
            details: Box::default(),
            ratings: vec![],
            sheet: Some(sheet.clone()),
        };
        subject.commit([ann, bob, claiming(id), end]).await.unwrap();
    }
    assert_eq!(subject.commit([void(10), void(10)]).await, Err(StoreError::Final(MatchId(10))));
    subject.commit([void(10), correct(20)]).await.unwrap();
    subject.commit([void(20), nth_void(20, 2)]).await.unwrap();
    for (id, change) in [
        (10, void(10)),
        (10, correct(10)),
        (10, nth_void(10, 3)),
        (20, nth_void(20, 2)),
        (30, void(30)),
    ] {
        assert_eq!(subject.commit([change]).await, Err(StoreError::Final(MatchId(id))));
    }

    for result in subject.ok(|store| store.history(ANN, None, 9)).await {
        let PlayerResult { outcome, before, after, points, .. } = result.players[0];
        assert_eq!(
            (result.corrected, outcome, points),
            (Some(CorrectionCause::Voided), Outcome::Void, None)
        );
        assert_eq!([before, after], [Rating::INITIAL; 2]);
    }
    let told =
        subject.ok(|store| store.feed(4, 9)).await.entries.into_iter().map(
            |(_, entry)| match entry {
                FeedEntry::Correction(change) => {
                    (change.id.0, change.corrected.unwrap(), change.players[0].after.points())
                }
                other => panic!("{other:?}"),
            },
        );
    let expected = [
        (10, CorrectionCause::Voided),
        (20, CorrectionCause::LateResult),
        (20, CorrectionCause::Voided),
        (20, CorrectionCause::Voided),
    ];
    assert_eq!(Vec::from_iter(told), expected.map(|(id, cause)| (id, cause, 1583.75)));
}

async fn trends_add_up_and_expire(mut subject: Subject) {
    subject.populate().await;
    let now = subject.ok(|store| Ok(store.now())).await;
    let trends = |times: &[Timestamp], dodges| {
        let mut trend = Trend::default();
        trend.dodges = dodges;
        Trends::from_iter(
            times.iter().map(|&start| ((start, ModeName::from_static("duel")), trend.clone())),
        )
    };
    let old = now - Trend::RETENTION - LONG;
    subject
        .commit([Change::AddTrends(trends(&[old, now], 1)), Change::AddTrends(trends(&[now], 2))])
        .await
        .unwrap();
    assert_eq!(subject.ok(move |store| store.trends(old)).await, trends(&[now], 3));
    assert_eq!(subject.ok(move |store| store.trends(now + LONG)).await, Trends::new());
}

async fn the_audit_log_is_filtered_and_forgets_deleted_players(mut subject: Subject) {
    subject.populate().await;
    let entry = |at, staff: &str, player| AuditEntry {
        key: AuditKey { at: Timestamp(at), salt: -5 },
        staff: staff.into(),
        action: "BanPlayer".into(),
        player,
        details: "reason: \0".into(),
        outcome: AuditOutcome::Unknown,
        answer: String::new(),
        calls: 1,
    };
    let entries = [
        entry(1, "eve", Some(ANN)),
        entry(2, "joe", Some(BOB)),
        entry(3, "eve", None),
        entry(3, "eve", None),
    ];
    let stored = entries.clone();
    subject.ok(move |store| stored.iter().try_for_each(|entry| store.audit(entry))).await;
    let repeated = AuditEntry { calls: 2, ..entries[2].clone() };
    for (filter, before, expected) in [
        (AuditFilter::All, AuditKey::END, vec![&repeated, &entries[1]]),
        (AuditFilter::All, entries[1].key, vec![&entries[0]]),
        (AuditFilter::By("eve".into()), AuditKey::END, vec![&repeated, &entries[0]]),
        (AuditFilter::About(BOB), AuditKey::END, vec![&entries[1]]),
    ] {
        assert_eq!(
            Vec::from_iter(&subject.ok(move |store| store.audit_entries(&filter, before, 2)).await),
            expected
        );
    }

    subject.ok(|store| store.delete_accounts(&[ANN])).await;
    let keys = [entries[0].key, entries[1].key];
    subject
        .ok(move |store| {
            keys.iter().try_for_each(|&key| store.conclude_audit(key, AuditOutcome::Failed, "why"))
        })
        .await;
    let [about_ann, about_bob, ..] =
        entries.map(|entry| AuditEntry { outcome: AuditOutcome::Failed, ..entry });
    assert_eq!(
        subject.ok(move |store| store.audit_entries(&AuditFilter::All, repeated.key, 9)).await,
        [
            AuditEntry { answer: "why".into(), ..about_bob },
            AuditEntry { player: Some(DELETED_PLAYER), details: String::new(), ..about_ann }
        ]
    );
}

async fn every_version_of_the_rules_is_kept(mut subject: Subject) {
    let rules = |version| RulesVersion {
        version,
        applied_at: Some(Timestamp(7)),
        staff: "eve".into(),
        content: format!("# {version}"),
    };
    subject
        .ok(move |store| (1..=3).try_for_each(|version| store.add_rules_version(&rules(version))))
        .await;
    assert_eq!(subject.ok(|store| store.rules_versions(u64::MAX, 2)).await, [rules(3), rules(2)]);
    assert_eq!(subject.ok(|store| store.rules_versions(1, 2)).await, [rules(1)]);
}
