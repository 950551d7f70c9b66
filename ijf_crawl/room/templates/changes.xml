<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>Changes in {{ wanted.source or "all sources" }}{% if wanted.kinds %}: {{ wanted.kinds | join(", ") }}{% endif %}</title>
  <id>{{ base }}{{ visit.link() }}</id>
  <link rel="self" href="{{ base }}{{ visit.link() }}"/>
  <link href="{{ base }}{{ visit.link(format=none) }}"/>
  <updated>{{ updated.strftime("%FT%TZ") }}</updated>
  <author><name>Reading room</name></author>
  {% for event in events %}
  <entry>
    <id>urn:ijf-crawl:event:{{ event.event_id }}</id>
    <title>{{ event.change | label }}: {{ headline(event.fields, event.rid) }}</title>
    <link href="{{ base }}{{ record_link(event.db, event.s, event.rid) }}"/>
    <updated>{{ event.changed_at.strftime("%FT%TZ") }}</updated>
    <category term="{{ event.change }}"/>
    <content type="text">{{ event.db }}/{{ event.s }} {{ event.rid }}. {{ CHANGES[event.change] }}
{% for each in event.differences or () %}
{% for place in each.old | before_and_after(each.new) %}
{{ each.field | label }}: {{ place.old or "(empty)" }} → {{ place.new or "(empty)" }}
{% endfor %}
{% endfor %}
{% if event.matched_by %}Taken for one record, as {{ event.matched_by }}.{% endif %}
    </content>
  </entry>
  {% endfor %}
</feed>
